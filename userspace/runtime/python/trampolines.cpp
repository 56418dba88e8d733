// SPDX-License-Identifier: GPL-2.0-or-later
// Both forms take eight bytes of stack in their first instruction, and give them back before `ret`.
#include "runtime/python/trampolines.h"

#include "unwind/rows.h"

namespace dcprof::runtime::python {
namespace {

// sub $8,%rsp; call *%rcx; add $8,%rsp; ret
constexpr std::string_view kPlain = "\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3";
// push %rbp; mov %rsp,%rbp; call *%rcx; pop %rbp; ret
constexpr std::string_view kWithFramePointer = "\x55\x48\x89\xe5\xff\xd1\x5d\xc3";

}  // namespace

std::optional<StackEnd> step_over_trampoline(FrozenMemory& code, Cursor& cursor,
                                             std::vector<Frame>& frames) {
    for (const std::string_view form : {kPlain, kWithFramePointer}) {
        for (size_t into = 0; into < form.size(); ++into) {
            if (code.at<char>(cursor.pc) != form[into] ||
                code.c_string(cursor.pc - into, form.size()) != form) {
                continue;
            }
            const Mapping mapping{cursor.pc, cursor.pc + 1, 0, kNoFile, CodeKind::anonymous};
            frames.push_back(Frame::in(&mapping, cursor.pc, !cursor.is_interrupted));
            if (into != 0 && into + 1 != form.size()) {
                if (uint64_t fp = 0; form == kWithFramePointer) {
                    cursor.fp = cursor.stack.read(cursor.sp, fp) ? std::optional(fp) : std::nullopt;
                }
                cursor.sp += sizeof(uint64_t);
            }
            if (!cursor.stack.read(cursor.sp, cursor.pc)) {
                return DCPROF_END_UNREADABLE;
            }
            cursor.sp += sizeof(uint64_t);
            return DCPROF_UNWIND_MORE;
        }
    }
    return std::nullopt;
}

}  // namespace dcprof::runtime::python
