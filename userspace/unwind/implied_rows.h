// SPDX-License-Identifier: GPL-2.0-or-later
// Rows for code that toolchains leave without CFI, and whose frames are nevertheless known.
#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <vector>

#include "model/image.h"
#include "unwind/rows.h"

namespace dcprof::unwind {

/// A row and the ELF addresses that it is for. `row.start` is not used.
struct Run {
    uint64_t start = 0;
    uint64_t end = 0;
    dcprof_unwind_row row{};
};

/// Covers PLT stubs, .init and .fini, the entry point and arm64's vDSO. Sorted by start. The runs
/// apply only where there is no CFI.
std::vector<Run> implied_runs(dcprof_unwind_arch arch, ImageKind kind, Elf* elf,
                              Dwarf_CFI* eh_frame);

}  // namespace dcprof::unwind
