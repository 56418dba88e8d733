// SPDX-License-Identifier: GPL-2.0-or-later
// What the tool makes of a walk that the module or BPF has ended, or has handed over.
#pragma once

#include <algorithm>

#include "model/frame.h"

namespace dcprof::source {

/// The kernel tells more ends apart than a user needs to. A chain of frame pointers ends wherever
/// code keeps none, so its end proves nothing.
inline StackEnd end_for_user(uint16_t end, bool by_frame_pointer) {
    switch (end) {
    case DCPROF_END_OUTERMOST:
    case DCPROF_END_UNREADABLE:
    case DCPROF_END_BAD_FRAME:
        return by_frame_pointer ? DCPROF_END_CHAIN : static_cast<StackEnd>(end);
    case DCPROF_END_IN_EXEC:
        return DCPROF_END_NO_USER;
    case DCPROF_END_TRAMPOLINE:
        return DCPROF_END_UNRESOLVED;
    case DCPROF_END_NO_ROWS:
    case DCPROF_END_COMPLEX_RULE:
        return DCPROF_END_TRIMMED;  // These count only if the copy to go on from was left out.
    case DCPROF_END_SWITCHED:
        return DCPROF_END_TIME;
    default:
        return end < DCPROF_NR_ENDS ? static_cast<StackEnd>(end) : DCPROF_END_OTHER;
    }
}

/// For going on from the frame `last`, with the copy whose bytes follow `stack`.
inline UserState state_in_copy(const dcprof_stack& stack, const Frame& last) {
    const std::byte* bytes = reinterpret_cast<const std::byte*>(&stack) + stack.size;
    UserState state{.architecture = kNativeArchitecture,
                    .pc = last.address,
                    .pc_is_return_address = last.is_return_address(),
                    .known = static_cast<uint32_t>(stack.regs_known),
                    .stack_address = stack.base,
                    .stack = {bytes, stack.nr_bytes},
                    .holes = stack.holes,
                    .beyond = (stack.flags & DCPROF_STACK_TRIMMED) != 0 ? DCPROF_END_TRIMMED
                              : (stack.flags & DCPROF_STACK_CUT) != 0   ? DCPROF_END_COPY
                                                                        : DCPROF_END_UNREADABLE};
    std::copy_n(stack.regs, state.registers.size(), state.registers.begin());
    state.chain = {reinterpret_cast<const uint64_t*>(&stack + 1),
                   reinterpret_cast<const uint64_t*>(bytes)};
    return state;
}

}  // namespace dcprof::source
