// SPDX-License-Identifier: GPL-2.0-or-later
// The code that each frame description entry (FDE) covers: usually one function.
#pragma once

#include <cstdint>
#include <vector>

struct Dwarf;
struct Elf;

namespace dcprof::binary {

/// ELF addresses, the end excluded.
struct FdeRange {
    uint64_t start = 0;
    uint64_t end = 0;
};

/// Sorted by start. Entries that are corrupt are left out.
std::vector<FdeRange> eh_frame_ranges(Elf* elf);
/// The same for the .debug_frame of a DwarfView, which is inflated already.
std::vector<FdeRange> debug_frame_ranges(Dwarf* view);

}  // namespace dcprof::binary
