// SPDX-License-Identifier: GPL-2.0-or-later
// The counterpart of the encoder: adds a chunk's rows to a catalog, and gives its samples.
#pragma once

#include <tsl/robin_map.h>

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "base/hash.h"
#include "model/sample.h"
#include "store/rows.h"

namespace dcprof::store {

/// What a segment's row numbers stand for. There are gaps where chunks were lost.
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

    void add(Value value) { values_.push_back(value); }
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

/// Serves one segment. The catalog may already hold other segments and recordings.
class Decoder {
public:
    explicit Decoder(Catalog& catalog);

    /// Passes the samples on, and returns how many the chunk held; nothing if it is malformed.
    std::optional<uint64_t> decode(Bytes payload, SampleSink& sink);

private:
    struct StoredStack {
        StackId id = kEmptyStack;
        uint32_t location_row = kLostRow;
    };
    struct StoredLocation {
        LocationId id = kNoLocation;
        uint32_t first_callee_row = kLostRow;
    };
    static constexpr uint32_t kLostRow = UINT32_MAX;

    void decode_small_tables(SectionReaders& in);
    void decode_symbols(SectionReaders& in);
    void decode_locations(SectionReaders& in);
    void decode_stacks(SectionReaders& in);
    void decode_samples(SectionReaders& in);
    StoredStack stack_at(uint64_t row);

    Catalog& catalog_;
    RowMap<EventId> events_;
    RowMap<ImageId> images_;
    RowMap<TaskId> tasks_;
    RowMap<SymbolId> symbols_;
    RowMap<StoredLocation> locations_;
    RowMap<StoredStack> stacks_;
    /// By caller's row and rank: those that `locations_` does not hold.
    tsl::robin_map<uint64_t, uint32_t, MixedHash> callees_;
    std::map<std::pair<Counter, EventId>, uint64_t> counted_;
    std::vector<uint64_t> run_tips_;
    std::vector<Sample> samples_;
};

}  // namespace dcprof::store
