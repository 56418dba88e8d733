// SPDX-License-Identifier: GPL-2.0-or-later
// Among ranges of about one size, only those that start shortly before an address can cover it.
#include "symbols/symbol_ranges.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace dcprof::symbols {

void SymbolRanges::add(uint64_t start, uint64_t size, std::string_view name, uint32_t tag) {
    if (size > 0 && size <= UINT32_MAX) {
        ranges_.push_back({start, static_cast<uint32_t>(size), tag, names_.size()});
        widths_ |= uint64_t{1} << std::bit_width(size);
        names_.append(name).push_back('\0');
    }
}

std::vector<SymbolRanges::Found> SymbolRanges::covering(uint64_t address) {
    constexpr size_t kMostLookedAt = 1024;
    using Key = std::pair<unsigned, uint64_t>;
    const auto key = [](const Range& range) {
        return Key(std::bit_width(range.size), range.start);
    };
    if (sorted_ < ranges_.size()) {
        const auto tail = ranges_.begin() + static_cast<ptrdiff_t>(sorted_);
        std::ranges::stable_sort(tail, ranges_.end(), {}, key);
        std::ranges::inplace_merge(ranges_, tail, {}, key);
        sorted_ = ranges_.size();
    }
    std::vector<Range> covers;
    for (uint64_t left = widths_; left != 0; left &= left - 1) {
        const auto width = static_cast<unsigned>(std::countr_zero(left));
        auto range = std::ranges::upper_bound(ranges_, Key(width, address), {}, key);
        for (size_t looked = 0; looked < kMostLookedAt && range != ranges_.begin(); looked++) {
            if (key(*--range).first != width || (address - range->start) >> width != 0) {
                break;
            }
            if (address - range->start < range->size) {
                covers.push_back(*range);
            }
        }
    }
    std::ranges::sort(covers, {}, &Range::name);
    std::vector<Found> found;
    found.reserve(covers.size());
    for (const Range& range : covers) {
        found.push_back({{&names_[range.name], range.start, range.size}, range.tag});
    }
    return found;
}

void SymbolRanges::keep_only(const std::function<bool(uint32_t tag)>& is_kept) {
    SymbolRanges old = std::exchange(*this, {});
    std::ranges::sort(old.ranges_, {}, &Range::name);
    for (const Range& range : old.ranges_) {
        if (is_kept(range.tag)) {
            add(range.start, range.size, &old.names_[range.name], range.tag);
        }
    }
}

}  // namespace dcprof::symbols
