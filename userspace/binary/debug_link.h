// SPDX-License-Identifier: GPL-2.0-or-later
// How an ELF file points to its debug information, and whether another file really holds it.
#pragma once

#include <string>
#include <tuple>

#include "binary/elf_file.h"

namespace dcprof::binary {

/// From .gnu_debuglink. `name` is empty if there is none.
struct DebugLink {
    std::string name;
    uint32_t crc = 0;
};

/// From .gnu_debugaltlink or DWARF 5's .debug_sup, which dwz writes.
struct SharedLink {
    std::string path;
    std::string build_id;
};

DebugLink debug_link(const ElfFile& file);
SharedLink shared_link(const ElfFile& file);
/// What a .debug_sup that leads to this file has for its id. Empty if it is no such file.
std::string own_supplement_id(const ElfFile& file);

/// Whether the code of both lies at the same addresses and, where both have it, is the same. Build
/// ids can be chosen freely and survive patching, so equal ones do not settle that.
bool is_same_program(const ElfFile& a, const ElfFile& b);

/// Whether `candidate` is the debug file, or an unstripped copy, of `image`.
bool describes(const ElfFile& candidate, const ElfFile& image, const DebugLink& link);

/// Orders files by how much they can say.
std::tuple<bool, bool, size_t> richness(const ElfFile& file);

}  // namespace dcprof::binary
