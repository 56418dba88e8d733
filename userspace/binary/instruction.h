// SPDX-License-Identifier: GPL-2.0-or-later
// What one instruction does to the registers and the stack, as far as unwinding cares.
#pragma once

#include <array>
#include <cstdint>

#include "base/bytes.h"
#include "unwind/rows.h"

namespace dcprof::binary {

/// Registers go by their DWARF numbers. All operands are read before any is written.
struct Instruction {
    static constexpr uint8_t kNone = 0xff;

    enum class Flow : uint8_t {
        invalid,
        next,
        padding,
        call,
        system_call,
        branch,  ///< To the target, or on to the next.
        jump,
        ret,
        stop,  ///< It traps.
    };

    /// A whole register, and `base` + `offset`.
    struct Operands {
        uint8_t reg = kNone;
        uint8_t base = kNone;
        int32_t offset = 0;
    };

    uint8_t size = 1;
    Flow flow = Flow::invalid;
    bool is_direct = false;  ///< It has a `target`.
    bool clears_fp = false;
    int32_t target = 0;    ///< From the start of the instruction.
    uint32_t written = 0;  ///< A bit for each register that it changes, in whatever way.
    Operands sum;          ///< The register gets that value.
    std::array<Operands, 2> stores;
    std::array<Operands, 2> loads;
};

Instruction decode_x86_64(Bytes code, size_t at);
Instruction decode_arm64(Bytes code, size_t at);

/// `at` lies inside `code`, which begins with an instruction.
inline Instruction decode(dcprof_unwind_arch arch, Bytes code, size_t at) {
    return arch == DCPROF_UNWIND_ARM64 ? decode_arm64(code, at) : decode_x86_64(code, at);
}

}  // namespace dcprof::binary
