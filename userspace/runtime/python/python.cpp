// SPDX-License-Identifier: GPL-2.0-or-later
// Tells the version, and names code objects.
#include "runtime/python/python.h"

#include <fmt/format.h>

#include <set>

#include "runtime/interpreter.h"
#include "runtime/python/objects.h"
#include "runtime/python/qualified_names.h"
#include "runtime/python/trampolines.h"

namespace dcprof::runtime::python {
namespace {

constexpr std::string_view kKnownVersions = "the final releases of Python 3.9 to 3.14";

class Python final : public Interpreter {
public:
    Python(const Host& host, const LoadedImage& image, const Offsets& offsets, uint64_t runtime)
        : Interpreter(host, image, layout_of(offsets, runtime), kLoop, kImage,
                      fmt::format("Python 3.{}", offsets.minor)),
          at_(offsets),
          code_type_(image.exported("PyCode_Type").value_or(0)),
          qualified_(offsets, host.memory),
          generated_(host.memory) {}

    std::string_view other_way() const override {
        return at_.minor >= 12 ? "; else python -X perf gives names without lines" : "";
    }

    bool needs_stack_copies() const override { return may_have_trampolines(); }

    std::optional<StackEnd> step(Cursor& cursor, std::vector<Frame>& frames) override {
        return may_have_trampolines() ? step_over_trampoline(generated_, cursor, frames)
                                      : std::nullopt;
    }

private:
    bool may_have_trampolines() const {
        return at_.minor >= 12 && kNativeArchitecture == Architecture::x86_64;
    }

    std::optional<Code> describe(const Proven& proven, const dcprof_list_frame& frame,
                                 FrozenMemory* memory) override {
        // A program that links to the library may have its own copy of the type.
        if (proven.marks[1] != code_type_ &&
            (memory == nullptr || type_name(at_, *memory, frame.code) != "code")) {
            return std::nullopt;
        }
        code_type_ = proven.marks[1];
        const auto first_line = static_cast<uint32_t>(proven.marks[0]);
        Code code{{.name = to_utf8(proven.texts[kName]),
                   .file = to_utf8(proven.texts[kFile]),
                   .line = first_line},
                  decode_lines(at_.minor, proven.texts[kLineTable], first_line)};
        std::string& name = code.function.name;
        if (at_.minor <= 10 && memory != nullptr && !name.empty()) {
            name = qualified_.find(frame.code, frame.detail, name);
        }
        // From 3.13 on, such a frame lies between a call of a class and its real __init__.
        code.is_hidden = name == "__init__" && code.function.file == name;
        return code;
    }

    uint32_t line_of(const Code& code, const dcprof_list_frame& frame) override {
        if (at_.minor == 10) {
            return code.line_at(frame.position * sizeof(uint16_t));
        }
        const uint32_t size = code.lines.empty() ? 0 : code.lines.back().first;
        return code.line_at(at_.thread_bytecodes != 0 && frame.position >= size
                                ? position_in_copy(frame, size)
                                : frame.position);
    }

    /// Without the GIL, each thread but the first runs a copy of the bytecode.
    uint64_t position_in_copy(const dcprof_list_frame& frame, uint32_t size) {
        constexpr size_t kMostCopies = 1 << 16;
        constexpr uint64_t kMostThreads = 4096;
        const uint64_t instruction = frame.code + at_.bytecode + frame.position;
        const auto find = [&]() -> std::optional<uint64_t> {
            const auto after = copies_.upper_bound({frame.proof, instruction});
            if (after == copies_.begin()) {
                return std::nullopt;
            }
            const auto [proof, start] = *std::prev(after);
            return proof == frame.proof && instruction - start < size
                       ? std::optional(instruction - start)
                       : std::nullopt;
        };
        if (const std::optional<uint64_t> position = find()) {
            return *position;
        }
        if (copies_.size() > kMostCopies) {
            copies_.clear();
        }
        FrozenMemory memory(host().memory);
        const uint64_t array = memory.at(frame.code + at_.thread_bytecodes);
        for (uint64_t index = std::min(memory.at(array), kMostThreads); index > 0; --index) {
            copies_.emplace(frame.proof, memory.at(array + index * sizeof(uint64_t)));
        }
        return find().value_or(UINT64_MAX);
    }

    Offsets at_;
    uint64_t code_type_;
    QualifiedNames qualified_;
    FrozenMemory generated_;  ///< Trampolines are made by the page, and never change.
    std::set<std::pair<uint64_t, uint64_t>> copies_;  ///< The proof, and where the copy starts.
};

}  // namespace

std::unique_ptr<Runtime> attach(const Host& host, const LoadedImage& image) {
    constexpr unsigned kFinalRelease = 0xf0;
    FrozenMemory memory(host.memory);
    // Py_Version came with 3.11, and each of the two functions with its release.
    const std::optional<uint64_t> version_at = image.exported("Py_Version");
    const uint32_t version = version_at                        ? memory.at<uint32_t>(*version_at)
                             : image.exported("PyIter_Send")   ? 0x030a00f0
                             : image.exported("PyCMethod_New") ? 0x030900f0
                                                               : 0;
    const std::optional<uint64_t> runtime = image.exported("_PyRuntime");
    if (version == 0 || !runtime) {
        // A version that cannot be read is that of a process that has just ended.
        return version_at && runtime ? nullptr
                                     : refuse_version(host, "Python before 3.9", kKnownVersions);
    }
    const int minor = static_cast<int>(version >> 16 & 0xff);
    // A build that traces references has two more words in every object.
    const bool is_usual = version >> 24 == 3 && (version & 0xff) == kFinalRelease &&
                          (minor >= 13 || !image.exported("_Py_ForgetReference"));
    const std::optional<Offsets> offsets =
        is_usual ? offsets_of(minor, memory, *runtime) : std::nullopt;
    if (!offsets) {
        return refuse_version(host, fmt::format("this build of Python {}.{}", version >> 24, minor),
                              kKnownVersions);
    }
    return std::make_unique<Python>(host, image, *offsets, *runtime);
}

Role role_of(std::string_view file, std::string_view function) {
    if (!starts_with_any(file, {"python", "libpython"})) {
        return Role::foreign;
    }
    // Some builds have these libraries linked in.
    return function == "collect" ||
                   starts_with_any(function, {"gc_collect", "_PyGC_Collect", "deflate", "inflate",
                                              "BZ2_", "lzma_", "ZSTD_", "sqlite3", "SSL_", "EVP_"})
               ? Role::work
               : Role::machinery;
}

}  // namespace dcprof::runtime::python
