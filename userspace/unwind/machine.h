// SPDX-License-Identifier: GPL-2.0-or-later
// The registers and memory of the thread that is being unwound.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "base/bytes.h"
#include "model/frame.h"
#include "process/remote_memory.h"

namespace dcprof::unwind {

/// A stack copy and, for what lies outside it, perhaps the process itself.
struct Stack {
    uint64_t address = 0;
    Bytes copy;
    uint64_t holes = 0;  ///< As in UserState.
    process::MemoryReader* live = nullptr;

    bool in_hole(uint64_t at) const {
        const uint64_t block = at / 4096 - address / 4096;
        return block < 64 && (holes >> block & 1) != 0;
    }

    template <typename Word>
    bool read(uint64_t at, Word& value) const {
        const uint64_t into = at - address;
        if (into < copy.size() && copy.size() - into >= sizeof value) [[likely]] {
            value = load<Word>(copy.data() + into);
            return value != 0 || !in_hole(at);
        }
        Word word = 0;
        const bool found =
            live != nullptr && live->read(at, std::as_writable_bytes(std::span(&word, 1)));
        value = word;
        return found;
    }
};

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
