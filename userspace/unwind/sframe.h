// SPDX-License-Identifier: GPL-2.0-or-later
// Rows from .sframe, the simple unwind table that GNU as writes with --gsframe.
#pragma once

#include "binary/elf_file.h"
#include "unwind/run.h"

namespace dcprof::unwind {

/// Reads versions 1 to 3. What it cannot read is left out. The result is in no order.
std::vector<Run> sframe_runs(dcprof_unwind_arch arch, const binary::Section& section);

}  // namespace dcprof::unwind
