// SPDX-License-Identifier: GPL-2.0-or-later
// Whether the frame pointer is that of the code at an address. Many builtins make no frame, or only
// on their slow paths, and no code has one in its first and last instructions.
#pragma once

#include "runtime/remote_struct.h"

namespace dcprof::runtime::v8 {

struct FrameEdge {
    enum class State : uint8_t {
        in_frame,
        no_frame,
        /// It has pushed the frame pointer, and not yet set it.
        half_frame,
        /// It builds its caller's frame, and has the return address in a register meanwhile.
        in_callers_frame,
    };

    State state = State::in_frame;
    uint32_t return_slot = 0;  ///< Without a frame: where that seems to be, in bytes from sp.
};

/// Follows at most so many instructions, until one tells.
FrameEdge edge_at(const Host& host, uint64_t pc, int most_instructions);

}  // namespace dcprof::runtime::v8
