// SPDX-License-Identifier: GPL-2.0-or-later
// What changed between two profiles, and whether chance can explain it.
#pragma once

#include <string>
#include <vector>

#include "analysis/rows.h"

namespace dcprof::analysis {

struct Comparison {
    bool by_application = false;
    /// Judge each function by its amount, not its share: both runs did the same work, on machines
    /// of the same speed.
    bool absolute = false;
};

/// One function in both profiles. It is known by its name and its image's, so across rebuilds.
struct Change {
    std::string symbol;
    Profile* profile = nullptr;  ///< The later one, unless the function is gone.
    Row row;                     ///< In `profile`; without weights.
    Weight before;
    Weight after;
    double sigma = 0;  ///< The change in standard errors of sampling.
    bool significant = false;
    /// What a significant rise adds to the whole, in percent of the earlier total. It is the
    /// smaller of what the amounts and what the shares say, so that neither a slower machine nor
    /// a gain elsewhere counts as a regression.
    double cost = 0;
};

struct Difference {
    EventId event{};  ///< In the later profile.
    Weight before;
    Weight after;
    std::vector<Change> changes;  ///< The largest first.
    double cost = 0;              ///< Of all the changes.
    /// The cost at which a rise in the heaviest function would become significant.
    double resolution = 0;

    /// In percentage points.
    double shift(const Change& change) const {
        return percent(change.after, after) - percent(change.before, before);
    }
};

/// One for each event that both have; it is an Error if there is none.
std::vector<Difference> compare(Profile& before, Profile& after, const Comparison& how);

}  // namespace dcprof::analysis
