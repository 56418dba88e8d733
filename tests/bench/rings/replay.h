// SPDX-License-Identifier: GPL-2.0-or-later
// The samples of a recording, turned back into the records that the module would have written.
#pragma once

#include <string>
#include <vector>

#include "dcprof.h"

namespace dcprof::test {

struct Replay {
    /// Without `whole_stacks`, each record has its innermost frame alone.
    Replay(const std::string& recording, bool whole_stacks);

    const dcprof_sample& at(size_t place) const {
        return *reinterpret_cast<const dcprof_sample*>(words.data() + place);
    }

    std::vector<std::string> paths;  ///< By cookie, from DCPROF_COOKIE_FIRST.
    std::vector<uint64_t> words;     ///< The records, one after another.
    std::vector<size_t> places;      ///< Where in `words` each starts.
};

}  // namespace dcprof::test
