// SPDX-License-Identifier: GPL-2.0-or-later
// Looks up a dynamic symbol by its name, as the dynamic linker does.
#pragma once

#include "binary/elf_file.h"

namespace dcprof::binary {

/// The value of a symbol that a 64-bit file defines and exports.
std::optional<uint64_t> exported_value(const ElfFile& file, std::string_view name);

}  // namespace dcprof::binary
