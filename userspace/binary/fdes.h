// SPDX-License-Identifier: GPL-2.0-or-later
// The code that each frame description entry (FDE) covers: usually one function.
#pragma once

#include <functional>

#include "binary/elf_file.h"

namespace dcprof::binary {

/// ELF addresses, the end excluded.
struct FdeRange {
    uint64_t start = 0;
    uint64_t end = 0;
};

/// What an FDE takes from its common information entry.
struct Cie {
    const void* identity = nullptr;  ///< Null if it is not known where its FDEs' instructions are.
    uint32_t code_alignment = 0;
    uint32_t return_register = 0;
};

struct Fde {
    FdeRange range;
    Cie cie;
    Bytes instructions;
};

using FdeVisitor = std::function<void(const Fde&)>;

/// In the order of the section. Entries that are corrupt are left out.
void visit_eh_frame(const ElfFile& file, const FdeVisitor& visit);
/// For entries of 64-bit code that lie in no file, as a JIT compiler's do.
void visit_eh_frame(const Section& entries, const FdeVisitor& visit);
/// For the inflated .debug_frame of a 64-bit file. Returns whether every entry is sound; without
/// `visit` it only checks that.
bool visit_debug_frame(Bytes entries, const FdeVisitor& visit);

}  // namespace dcprof::binary
