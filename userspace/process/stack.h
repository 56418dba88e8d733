// SPDX-License-Identifier: GPL-2.0-or-later
// The stack of a thread that is being unwound.
#pragma once

#include "process/remote_memory.h"

namespace dcprof::process {

/// A stack copy and, for what lies outside it, perhaps the process itself.
struct Stack {
    uint64_t address = 0;
    Bytes copy;
    uint64_t holes = 0;  ///< As in UserState.
    MemoryReader* live = nullptr;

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

}  // namespace dcprof::process
