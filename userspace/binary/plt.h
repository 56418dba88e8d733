// SPDX-License-Identifier: GPL-2.0-or-later
// The stubs through which a program calls into libraries. No symbol table names them.
#pragma once

#include <string_view>
#include <vector>

#include "binary/elf_file.h"

namespace dcprof::binary {

struct PltStub {
    uint64_t start = 0;  ///< An ELF address.
    uint64_t size = 0;
    std::string_view target;  ///< Empty if `resolver` picks the target at load time.
    uint64_t resolver = 0;
};

bool is_plt(const Section& section);

/// Sorted by start.
std::vector<PltStub> plt_stubs(const ElfFile& file);

}  // namespace dcprof::binary
