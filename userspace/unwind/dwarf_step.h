// SPDX-License-Identifier: GPL-2.0-or-later
// The slow step, for what rows cannot hold: it evaluates libdw's rules for every register.
#pragma once

#include "model/frame.h"
#include "process/stack.h"
#include "unwind/cfi.h"
#include "unwind/rows.h"

namespace dcprof::unwind {

using process::Stack;

/// Every register of one frame that is known, by DWARF number.
struct Registers {
    uint64_t pc = 0;
    bool interrupted = false;  ///< Else `pc` is a return address.
    uint32_t known = 0;
    std::array<uint64_t, UserState::kRegisters> values{};

    std::optional<uint64_t> get(uint64_t reg) const {
        const bool is_known = reg < values.size() && (known >> reg & 1) != 0;
        return is_known ? std::optional(values[reg]) : std::nullopt;
    }

    void set(unsigned reg, uint64_t value) {
        values[reg] = value;
        known |= uint32_t{1} << reg;
    }
};

/// Replaces `registers` by the caller's. Knows x86-64, arm64 and i386.
dcprof_end dwarf_step(Architecture architecture, const FrameRules& rules, const Stack& stack,
                      Registers& registers);

}  // namespace dcprof::unwind
