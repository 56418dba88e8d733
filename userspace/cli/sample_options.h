// SPDX-License-Identifier: GPL-2.0-or-later
// The options that select samples. In a comparison each side may have its own.
#pragma once

#include <string>
#include <vector>

#include "analysis/filter.h"
#include "cli/options.h"

namespace dcprof::cli {

struct SampleOptions {
    /// `now` is what "10m ago" counts from.
    void declare(Options& options, Nanoseconds now);
    /// After parsing: refuses what does not go together.
    void check() const;

    /// The options that a specification has a word for, as those words.
    std::vector<std::string> tagged_words;
    TimeRange wall_clock;
    analysis::Patterns symbols;
    std::vector<std::string> focus;
    bool exclude_dependent = false;
    bool idle = false;
};

}  // namespace dcprof::cli
