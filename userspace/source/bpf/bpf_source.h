// SPDX-License-Identifier: GPL-2.0-or-later
// The back end that walks stacks in a stock kernel: perf events, whose samples BPF programs make.
#pragma once

#include <memory>

#include "base/notices.h"
#include "source/live_source.h"

namespace dcprof::source {

/// As open_perf_events(). The cause of an Error reads well after "BPF: ".
std::unique_ptr<LiveSource> open_bpf(const Request& request, Notices& notices);
/// Loads the programs and lets them go, or throws the same Error.
void try_bpf();

}  // namespace dcprof::source
