// SPDX-License-Identifier: GPL-2.0-or-later
// Each function with its callers and callees.
#pragma once

#include <vector>

#include "analysis/rows.h"

namespace dcprof::analysis {

/// The samples that have a call between two functions on their stack.
struct Arc {
    FunctionId function = kNoFunction;  ///< At the other end.
    Cells cells;
};

/// However often a function or an arc recurs in a stack, that sample counts for it once.
struct CallGraphEntry {
    ReportRow row;  ///< Its cells are the function's own samples.
    Cells total;
    std::vector<Arc> callers;  ///< Heaviest first, as are the callees.
    std::vector<Arc> callees;
};

/// An entry for every function on any stack: by its own weight, and then by its total.
std::vector<CallGraphEntry> make_call_graph(Profile& profile, const Columns& columns,
                                            bool inline_frames);

/// Gives rows of functions their totals, adds those that are only callers, and sorts by total.
void add_totals(Profile& profile, const Columns& columns, bool inline_frames,
                std::vector<ReportRow>& rows);

}  // namespace dcprof::analysis
