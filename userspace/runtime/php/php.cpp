// SPDX-License-Identifier: GPL-2.0-or-later
// Each zend_execute_data refers to its caller, its function and its instruction, which has a line.
#include "runtime/php/php.h"

#include "runtime/interpreter.h"
#include "runtime/list_fields.h"

namespace dcprof::runtime::php {
namespace {

/// The types of a zend_function.
enum Type : uint8_t { kInternal = 1, kUser = 2, kEval = 4 };
enum Text : uint8_t { kName, kClass, kFile };

dcprof_list_text string_in(field::Path path) {
    using namespace field;
    return {.object = word(path), .forms = {{inside(24), word({16}), constant(1)}}};
}

dcprof_list_layout layout_at(uint64_t executor_globals) {
    using namespace field;
    constexpr int kFunction = 24;
    constexpr uint64_t kCalledFromC = 1 << 17;
    return {.root = executor_globals,
            .first_group = inside(0),
            .first_thread = inside(0),
            .top = word({488}),
            // The bottom of a fiber is an internal function that has no flags at all.
            .is_past_end = equals(word({kFunction, 0}), kInternal),
            .next_frame = word({48}),
            .is_skipped = equals(bits({kFunction, 0}, UINT8_MAX), kInternal),
            .ends_run = bits({40}, kCalledFromC),
            .code = word({kFunction}),
            .position = u32({0, 24}),
            .marks = {word({160}), bits({0}, UINT8_MAX)},  // The first and last line; the type.
            .texts = {string_in({8}), string_in({16, 8}), string_in({152})}};
}

class Php final : public Interpreter {
public:
    Php(const Host& host, const LoadedImage& image, uint64_t executor_globals)
        : Interpreter(host, image, layout_at(executor_globals), kLoop, kImage, "PHP 8.2") {}

private:
    std::optional<Code> describe(const Proven& proven, const dcprof_list_frame& /*frame*/,
                                 FrozenMemory* /*memory*/) override {
        if ((proven.marks[1] != kUser && proven.marks[1] != kEval) ||
            proven.texts[kFile].bytes.empty() || proven.texts[kName].is_cut ||
            proven.texts[kClass].is_cut) {
            return std::nullopt;
        }
        // The name of an anonymous class goes on after a NUL, with where it stands.
        const std::string scope(text_at(as_bytes(proven.texts[kClass].bytes)));
        const std::string& name = proven.texts[kName].bytes;
        const auto last_line = static_cast<uint32_t>(proven.marks[0] >> 32);
        return Code{{.name = name.empty()    ? "{main}"
                             : scope.empty() ? name
                                             : scope + "::" + name,
                     .file = proven.texts[kFile].whole(),
                     .line = static_cast<uint32_t>(proven.marks[0])},
                    {{0, last_line}}};
    }

    /// Until a new frame first saves its instruction, it has an earlier frame's.
    uint32_t line_of(const Code& code, const dcprof_list_frame& frame) override {
        const auto line = static_cast<uint32_t>(frame.position);
        return line >= code.function.line && line <= code.lines.back().second ? line : 0;
    }
};

}  // namespace

std::unique_ptr<Runtime> attach(const Host& host, const LoadedImage& image) {
    // It exports no version. The first function came with 8.2, and the second with 8.3.
    const std::optional<uint64_t> globals = image.exported("executor_globals");
    if (!globals || !image.exported("zend_ini_parse_quantity") || image.exported("php_version") ||
        kNativeArchitecture != Architecture::x86_64) {
        return refuse_version(host, "this PHP", "PHP 8.2 without threads, on x86-64");
    }
    return std::make_unique<Php>(host, image, *globals);
}

Role role_of(std::string_view file, std::string_view function) {
    return !starts_with_any(file, {"php", "libphp"}) ? Role::foreign
           : function == "zend_gc_collect_cycles"    ? Role::work
                                                     : Role::machinery;
}

}  // namespace dcprof::runtime::php
