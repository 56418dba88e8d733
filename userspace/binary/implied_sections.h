// SPDX-License-Identifier: GPL-2.0-or-later
// Sections for a file that has no section headers, as after `strip --strip-section-headers`.
#pragma once

#include "binary/elf_file.h"

namespace dcprof::binary {

/// .text or .data for each loaded segment, and .dynstr, .dynsym, .sframe and notes.
std::vector<Section> implied_sections(const ElfFile& file);

}  // namespace dcprof::binary
