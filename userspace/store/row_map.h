// SPDX-License-Identifier: GPL-2.0-or-later
// Reading the tables of a recording, of which parts may have been lost.
#pragma once

#include <algorithm>
#include <vector>

#include "store/rows.h"

namespace dcprof::store {

/// What stored row numbers stand for. There are gaps where blocks were lost.
template <typename Value>
class RowMap {
public:
    /// The next rows to be added start at this number. False if that would go back.
    bool resume_at(uint64_t first) {
        if (first < next() || first > UINT32_MAX) {
            return false;
        }
        if (first > next()) {
            parts_.push_back({first, values_.size()});
        }
        return true;
    }

    void add(Value value) { values_.push_back(std::move(value)); }
    uint64_t next() const {
        return parts_.back().first_row + (values_.size() - parts_.back().first_value);
    }

    Value* find(uint64_t row) {
        const auto after =
            row >= parts_.back().first_row
                ? parts_.end()
                : std::partition_point(parts_.begin(), parts_.end(),
                                       [&](const Part& part) { return part.first_row <= row; });
        const size_t end = after == parts_.end() ? values_.size() : after->first_value;
        const Part& part = *std::prev(after);
        return row - part.first_row < end - part.first_value
                   ? &values_[part.first_value + (row - part.first_row)]
                   : nullptr;
    }

    /// A row that was lost reads as "none".
    Value operator[](uint64_t row) {
        const Value* value = find(row);
        return value != nullptr ? *value : Value{};
    }

private:
    struct Part {
        uint64_t first_row;
        size_t first_value;
    };

    std::vector<Part> parts_{{0, 0}};
    std::vector<Value> values_;
};

template <typename Row, typename Take>
void for_each_row(ByteReader& in, Take take) {
    while (in.remaining() > 0) {
        Row row;
        RowReader{in}(row);
        if (!in.failed()) {
            take(row);
        }
    }
}

/// For rows that nothing refers to by number.
template <typename Row, typename Take>
void for_each_unnumbered_row(ByteReader& in, Take take) {
    if (in.remaining() > 0) {
        in.varint();
        for_each_row<Row>(in, take);
    }
}

/// Reads the number of a section's first row. False if the section is empty or wrong.
template <typename Value>
bool resume(ByteReader& in, RowMap<Value>& map) {
    if (in.remaining() == 0) {
        return false;
    }
    if (!map.resume_at(in.varint())) {
        in.mark_failed();
    }
    return !in.failed();
}

}  // namespace dcprof::store
