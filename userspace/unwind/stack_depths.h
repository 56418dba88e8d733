// SPDX-License-Identifier: GPL-2.0-or-later
// How much stack an x86-64 function has taken at each instruction, worked out from its code.
//
// Of a thread that is already blocked, the kernel tells only the pc and the stack pointer. The
// CFI of a function that keeps a frame pointer is of no use without that register, and this
// stands in for it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/bytes.h"
#include "unwind/image_cfi.h"

namespace dcprof::unwind {

class StackDepths {
public:
    /// `code` is one whole function.
    explicit StackDepths(Bytes code);

    /// The distance from sp to the CFA when the instruction that holds this byte is about to run.
    /// Nothing unless all paths to it agree, and nothing at all in a function that uses alloca or
    /// aligns its stack.
    std::optional<uint32_t> at(size_t offset) const;

private:
    std::vector<int32_t> depths_;  ///< For each byte; not positive where it is not known.
};

/// Whether a call leads to this offset. The cold part of a function begins inside its frame.
bool starts_at_entry(ImageCfi& cfi, Offset offset);

/// StackDepths::at() for the function that covers the offset.
std::optional<uint32_t> stack_depth_at(ImageCfi& cfi, Offset offset);

}  // namespace dcprof::unwind
