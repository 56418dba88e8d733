// SPDX-License-Identifier: GPL-2.0-or-later
// `dcprof list`, with another layout if wanted.
#pragma once

#include "base/output.h"
#include "cli/commands.h"
#include "pmu/listing.h"

namespace dcprof::cli {

using WriteList = void (*)(const std::vector<pmu::ListedEvent>& events, const std::string& cpu,
                           Output& out);

/// `write_list` may be null.
int list_events(const Dialect& dialect, WriteList write_list, const Arguments& arguments,
                Console& console);

}  // namespace dcprof::cli
