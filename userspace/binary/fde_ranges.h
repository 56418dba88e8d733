// SPDX-License-Identifier: GPL-2.0-or-later
// The code that each frame description entry (FDE) covers: usually one function.
#pragma once

#include <cstdint>
#include <vector>

struct Elf;

namespace dcprof::binary {

/// ELF addresses, the end excluded.
struct FdeRange {
    uint64_t start = 0;
    uint64_t end = 0;
};

/// Sorted by start. Entries that are corrupt are left out.
std::vector<FdeRange> eh_frame_ranges(Elf* elf);
/// The same for .debug_frame, which it may decompress in place.
std::vector<FdeRange> debug_frame_ranges(Elf* elf);

/// Whether `elf` has a .debug_frame with contents.
bool has_debug_frame(Elf* elf);

}  // namespace dcprof::binary
