// SPDX-License-Identifier: GPL-2.0-or-later
// The back end that needs no module: it records through perf_event_open(2).
#pragma once

#include <memory>

#include "base/notices.h"
#include "source/live_source.h"
#include "source/perf/programs.h"

namespace dcprof::source {

/// `notices` must outlive the result. It raises this process's soft limits on descriptors and
/// locked memory, so fork a command first.
std::unique_ptr<LiveSource> open_perf_events(const Request& request, Notices& notices,
                                             std::unique_ptr<live::Programs> programs = nullptr);

}  // namespace dcprof::source
