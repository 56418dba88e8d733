// SPDX-License-Identifier: GPL-2.0-or-later
// Named ranges that may overlap, as those of code that came and went at one address do.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "model/image.h"

namespace dcprof::symbols {

class SymbolRanges {
public:
    struct Found {
        Symbol symbol;
        uint32_t tag = 0;
    };

    /// A range that is empty, or over 4 GiB, is ignored.
    void add(uint64_t start, uint64_t size, std::string_view name, uint32_t tag);
    /// Those that cover the address, in the order that they were added; at most the last 1,024.
    std::vector<Found> covering(uint64_t address);
    void keep_only(const std::function<bool(uint32_t tag)>& is_kept);

private:
    struct Range {
        uint64_t start;
        uint32_t size;
        uint32_t tag;
        uint64_t name;  ///< Also gives the order of adding.
    };

    std::vector<Range> ranges_;  ///< By the bit width of their size, then by start.
    size_t sorted_ = 0;
    uint64_t widths_ = 0;  ///< A bit for each width that there is.
    std::string names_;
};

}  // namespace dcprof::symbols
