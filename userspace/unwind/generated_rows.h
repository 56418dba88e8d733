// SPDX-License-Identifier: GPL-2.0-or-later
// Rows for one function of a JIT compiler, from the .eh_frame that it has written for it.
#pragma once

#include "base/bytes.h"
#include "unwind/run.h"

namespace dcprof::unwind {

/// The addresses of the runs count from the start of the first entry's code.
std::vector<Run> generated_runs(dcprof_unwind_arch arch, Bytes eh_frame);

}  // namespace dcprof::unwind
