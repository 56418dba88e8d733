// SPDX-License-Identifier: GPL-2.0-or-later
// Perl has a stack of contexts, in a list of arrays. The context of a call has the sub that was
// called and the line of its caller, so each line belongs to the next frame out. The innermost line
// is the list's state, and the main program has no context.
#include "runtime/perl/perl.h"

#include "runtime/interpreter.h"
#include "runtime/list_fields.h"

namespace dcprof::runtime::perl {
namespace {

constexpr int kSub = 9;  ///< The type of a context; that of an eval is 11.
constexpr int kLineOfStatement = 36;

enum Text : uint8_t { kName, kPackage, kStartOfFile };

dcprof_list_layout layout_at(uint64_t current_interpreter) {
    using namespace field;
    // The type's other bits leave out an eval's block, and code in a regular expression.
    constexpr uint64_t kIsSubOrEval = 0xcd;
    // Of a sub's body. It has a glob, or else only that glob's name.
    constexpr int kStash = 32;
    constexpr int kStart = 40;
    constexpr int kGlob = 56;
    constexpr int kFile = 64;
    const Field has_no_glob = bits({92}, 0x8000);
    // The name of a glob's body, and of a stash's; its length and its bytes.
    constexpr int kKey = 32;
    constexpr int kLength = 4;
    constexpr int kBytes = 8;
    constexpr int kStashOfGlob = 40;
    return {
        .root = current_interpreter,
        .stride = 104,
        .first_group = inside(0),
        .first_thread = word({0}),
        .state = u32({208, kLineOfStatement}),
        .top = word({224}),
        .next_array = word({16}),
        .array_start = word({8}),
        .array_length = plus(u32({32}), 1),
        .is_skipped = differs(bits({0}, kIsSubOrEval), kSub),
        .ends_run = equals(word({48}), 0),  // It has no instruction to return to.
        .code = word({72}),
        .position = u32({16, kLineOfStatement}),
        .detail = bits({0}, 15),
        .marks = {u32({0, kStart, kLineOfStatement}), word({0, kFile}), bits({12}, UINT8_MAX)},
        .texts = {{.object = word({0}),
                   .has_second_form = has_no_glob,
                   .forms = {{word({kGlob, 0, kKey}, kBytes), u32({kGlob, 0, kKey, kLength}),
                              constant(1)},
                             {word({kGlob}, kBytes), u32({kGlob, kLength}), constant(1)}}},
                  {.object = word({0}),
                   .has_second_form = has_no_glob,
                   .forms = {{word({kGlob, 0, kStashOfGlob, 0, kKey}, kBytes),
                              u32({kGlob, 0, kStashOfGlob, 0, kKey, kLength}), constant(1)},
                             {word({kStash, 0, kKey}, kBytes), u32({kStash, 0, kKey, kLength}),
                              constant(1)}}},
                  // It has no length. That much tells "(eval 12)" from the next one at its address.
                  {.object = word({0, kFile}), .forms = {{inside(0), constant(16), constant(1)}}}}};
}

class Perl final : public Interpreter {
public:
    Perl(const Host& host, const LoadedImage& image, uint64_t current_interpreter)
        : Interpreter(host, image, layout_at(current_interpreter), kLoop, kImage, "Perl 5.36") {}

private:
    static constexpr size_t kLongestPath = 4096;

    std::optional<Code> describe(const Proven& proven, const dcprof_list_frame& /*frame*/,
                                 FrozenMemory* memory) override {
        constexpr uint8_t kCodeValue = 13;
        const std::string& package = proven.texts[kPackage].bytes;
        if (proven.marks[2] != kCodeValue || proven.texts[kName].is_cut ||
            proven.texts[kPackage].is_cut || package.find('\0') != std::string::npos) {
            return std::nullopt;
        }
        const std::string& start = proven.texts[kStartOfFile].bytes;
        const size_t end = start.find('\0');
        return Code{{.name = (package.empty() ? "" : package + "::") + proven.texts[kName].bytes,
                     .file = memory != nullptr
                                 ? memory->c_string(proven.marks[1], kLongestPath)
                                 : start.substr(0, end != std::string::npos ? end : 0),
                     .line = static_cast<uint32_t>(proven.marks[0])}};
    }

    void name_calls(const List& list, const NativeStack& /*native*/, Functions& functions,
                    std::vector<Call>& calls) override {
        // Until a sub's first statement, the line is still its caller's.
        const bool is_entering = !list.frames.empty() && list.frames.front().position == list.state;
        auto line = static_cast<uint32_t>(is_entering ? 0 : list.state);
        for (const dcprof_list_frame& frame : list.frames) {
            if (frame.detail != kSub) {
                calls.push_back({frame_in(functions.intern({kImage, "(eval)"}), 0), frame.stack});
            } else if (frame.code != 0) {  // Else it is being entered or left.
                calls.push_back({frame_of(code_of(frame), frame, line, functions), frame.stack});
            }
            line = static_cast<uint32_t>(frame.position);
        }
        if (list.end == DCPROF_END_OUTERMOST) {
            calls.push_back({frame_in(functions.intern({kImage, "main", script(), 1}), line)});
        }
    }

    const std::string& script() {
        constexpr int kScript = 1472;
        if (script_.empty()) {
            FrozenMemory memory(host().memory);
            script_ = memory.c_string(memory.at(memory.at(layout().root) + kScript), kLongestPath);
        }
        return script_;
    }

    std::string script_;
};

}  // namespace

std::unique_ptr<Runtime> attach(const Host& host, const LoadedImage& image) {
    const std::optional<uint64_t> interpreter = image.exported("PL_curinterp");
    if (host.read<uint8_t>(image.exported("PL_version").value_or(0)) != 36 || !interpreter ||
        !image.exported("PL_thr_key") || kNativeArchitecture != Architecture::x86_64) {
        return refuse_version(host, "this Perl", "Perl 5.36 with threads, on x86-64");
    }
    return std::make_unique<Perl>(host, image, *interpreter);
}

Role role_of(std::string_view file, std::string_view /*function*/) {
    return starts_with_any(file, {"perl", "libperl"}) ? Role::machinery : Role::foreign;
}

}  // namespace dcprof::runtime::perl
