// SPDX-License-Identifier: GPL-2.0-or-later
// OProfile's profile specifications: words such as "image:app" and "tgid:7" that select samples.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/filter.h"

namespace dcprof::analysis {

struct Specification {
    Filter filter;
    /// The words without a known tag. Each is an input or an image, which only the files can tell.
    std::vector<std::string> untagged;
    std::vector<std::string> inputs;
    std::vector<std::string> archives;
    Patterns sessions;

    /// Wrong usage is an Error.
    void add(std::string_view word);
};

/// One specification, or two for "COMMON { FIRST } { SECOND }".
std::vector<Specification> parse_specifications(const std::vector<std::string>& words);

/// The tags, each with its colon.
std::vector<std::string> specification_tags();

/// Splits at commas, but not at "\," nor inside the brackets of a C++ name.
std::vector<std::string> split_names(std::string_view list);

}  // namespace dcprof::analysis
