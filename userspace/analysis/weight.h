// SPDX-License-Identifier: GPL-2.0-or-later
// How much of a profile something is.
#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <utility>
#include <vector>

namespace dcprof::analysis {

/// Shares and order go by period, because periods may differ from sample to sample.
struct Weight {
    uint64_t period = 0;
    uint64_t samples = 0;

    bool empty() const { return samples == 0; }
    auto operator<=>(const Weight&) const = default;

    Weight& operator+=(const Weight& other) {
        period += other.period;
        samples += other.samples;
        return *this;
    }
    Weight& operator-=(const Weight& other) {
        period -= other.period;
        samples -= other.samples;
        return *this;
    }
};

inline double percent(uint64_t part, uint64_t whole) {
    return whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
}

inline double percent(const Weight& part, const Weight& whole) {
    return whole.period > 0 ? percent(part.period, whole.period)
                            : percent(part.samples, whole.samples);
}

/// A weight for each column of a report. With a column for each thread most are empty, so only
/// the others are stored.
class Cells {
public:
    struct Cell {
        uint32_t column = 0;
        Weight weight;
    };

    void add(size_t column, const Weight& weight) {
        if (weight.empty()) {
            return;
        }
        if (several_.empty()) {
            if (only_.weight.empty() || only_.column == column) {
                only_.column = static_cast<uint32_t>(column);
                only_.weight += weight;
                return;
            }
            several_.push_back(std::exchange(only_, {}));
        }
        auto cell = std::ranges::lower_bound(several_, column, {}, &Cell::column);
        if (cell == several_.end() || cell->column != column) {
            cell = several_.insert(cell, {static_cast<uint32_t>(column), {}});
        }
        cell->weight += weight;
    }

    Cells& operator+=(const Cells& other) {
        for (const Cell& cell : other) {
            add(cell.column, cell.weight);
        }
        return *this;
    }

    Weight operator[](size_t column) const {
        const Cell* cell = std::ranges::lower_bound(begin(), end(), column, {}, &Cell::column);
        return cell != end() && cell->column == column ? cell->weight : Weight{};
    }

    bool empty() const { return begin() == end(); }
    const Cell* begin() const { return several_.empty() ? &only_ : several_.data(); }
    const Cell* end() const { return begin() + (only_.weight.empty() ? several_.size() : 1); }

    /// The largest share that any column has of the same column of `whole`.
    double highest_percent(const Cells& whole) const {
        double highest = 0;
        for (const Cell& cell : *this) {
            highest = std::max(highest, percent(cell.weight, whole[cell.column]));
        }
        return highest;
    }

    /// The first column in which they differ decides.
    std::strong_ordering operator<=>(const Cells& other) const {
        return std::lexicographical_compare_three_way(
            begin(), end(), other.begin(), other.end(), [](const Cell& a, const Cell& b) {
                return a.column != b.column ? b.column <=> a.column : a.weight <=> b.weight;
            });
    }

private:
    Cell only_;                  ///< Most reports have one column, which so needs no allocation.
    std::vector<Cell> several_;  ///< In its place, and in order of column.
};

}  // namespace dcprof::analysis
