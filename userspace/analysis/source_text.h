// SPDX-License-Identifier: GPL-2.0-or-later
// Finding and reading the source files that debug information names.
#pragma once

#include <string>
#include <vector>

#include "base/units.h"

namespace dcprof::analysis {

/// As opannotate's options.
struct SourceSearch {
    std::vector<std::string> search_folders;
    std::vector<std::string> base_folders;  ///< Prefixes to take off before searching.
};

struct SourceText {
    std::string path;                ///< Where it was found; empty if `problem` says why not.
    std::vector<std::string> lines;  ///< Untrusted text, without the line ends.
    Nanoseconds modified = 0;
    std::string problem;

    /// Its lines may then not be those that ran. `built` is 0 where it is not known.
    bool is_newer_than(Nanoseconds built) const { return built != 0 && modified > built; }
};

/// Looks below each search folder, for the path and then for ever shorter ends of it; and last at
/// the path itself.
SourceText read_source(const std::string& path, const SourceSearch& search = {});

}  // namespace dcprof::analysis
