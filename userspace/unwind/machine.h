// SPDX-License-Identifier: GPL-2.0-or-later
// The registers and memory of the thread that is being unwound.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "base/bytes.h"
#include "model/frame.h"
#include "process/stack.h"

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

}  // namespace dcprof::unwind
