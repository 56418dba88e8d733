// SPDX-License-Identifier: GPL-2.0-or-later
// Rows in the order of their `start`, and a short cut into them. A binary search of a large
// program's functions misses the cache and mispredicts a branch at nearly every step.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace dcprof::binary {

template <typename Row>
class ByStart {
public:
    ByStart() = default;
    /// `sorted` has fewer than 2^32 rows.
    explicit ByStart(std::vector<Row> sorted) : rows_(std::move(sorted)) {
        if (rows_.empty()) {
            return;
        }
        lowest_ = rows_.front().start;
        shift_ = std::bit_width((rows_.back().start - lowest_) / (rows_.size() + 1));
        for (size_t row = 0; row < rows_.size(); row++) {
            firsts_.resize(slice_of(rows_[row].start) + 1, static_cast<uint32_t>(row));
        }
        firsts_.push_back(static_cast<uint32_t>(rows_.size()));
    }

    auto begin() const { return rows_.begin(); }
    auto end() const { return rows_.end(); }

    /// The first row that starts after the address.
    auto after(uint64_t address) const {
        if (rows_.empty() || address < lowest_) {
            return begin();
        }
        const size_t slice = std::min(slice_of(address), firsts_.size() - 2);
        return std::ranges::upper_bound(begin() + firsts_[slice], begin() + firsts_[slice + 1],
                                        address, {}, &Row::start);
    }

private:
    size_t slice_of(uint64_t address) const { return (address - lowest_) >> shift_; }

    std::vector<Row> rows_;
    /// The addresses are cut into about as many equal slices as there are rows. For each of them,
    /// and for the end: the first row that does not start before it.
    std::vector<uint32_t> firsts_;
    uint64_t lowest_ = 0;
    unsigned shift_ = 0;
};

}  // namespace dcprof::binary
