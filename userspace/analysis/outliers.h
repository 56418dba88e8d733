// SPDX-License-Identifier: GPL-2.0-or-later
// Which hosts, or other groups of samples, spend their time unlike the rest.
#pragma once

#include <string>
#include <vector>

#include "analysis/columns.h"

namespace dcprof::analysis {

/// A group, with the function that it has most in excess of the others.
struct Outlier {
    std::string value;  ///< Of the label.
    Weight weight;
    FunctionId function = kNoFunction;  ///< None if it has nothing in excess.
    double percent = 0;                 ///< The function's share in this group.
    double usual_percent = 0;           ///< The median of its shares in all groups.
    double sigma = 0;  ///< The excess in standard errors, of sampling and of the groups' spread.
    bool significant = false;
};

/// One for each value of the label, the most unusual first. Fewer than three are an Error.
std::vector<Outlier> find_outliers(Profile& profile, const Column& column, const std::string& key);

}  // namespace dcprof::analysis
