// SPDX-License-Identifier: GPL-2.0-or-later
// dcprof doctor --self-test
#pragma once

#include "base/output.h"

namespace dcprof::cli {

/// Samples a workload of known shape on each back end, on the timer and on cycles, and prints what
/// was right. Returns false if anything was wrong, or if nothing could be tried.
bool run_self_test(Output& out);

}  // namespace dcprof::cli
