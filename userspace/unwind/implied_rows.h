// SPDX-License-Identifier: GPL-2.0-or-later
// Rows for code that toolchains leave without CFI, and whose frames are nevertheless known.
#pragma once

#include <elfutils/libdw.h>

#include <vector>

#include "images/image.h"
#include "unwind/run.h"

namespace dcprof::unwind {

/// Covers PLT stubs, the entry point and arm64's vDSO. The runs apply only where there is no CFI.
/// `elf` is a handle on the file for this thread.
std::vector<Run> implied_runs(dcprof_unwind_arch arch, images::Image& image, Elf* elf,
                              Dwarf_CFI* eh_frame);

}  // namespace dcprof::unwind
