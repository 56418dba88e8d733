// SPDX-License-Identifier: GPL-2.0-or-later
// Turns the new rows of a catalog, and new samples, into the sections of one chunk.
#pragma once

#include <tsl/robin_map.h>

#include <span>
#include <vector>

#include "base/hash.h"
#include "model/sample.h"
#include "store/sections.h"

namespace dcprof::store {

/// Serves one segment, and remembers how much of the catalog it has encoded.
class Encoder {
public:
    explicit Encoder(const Catalog& catalog) : catalog_(catalog) {}

    void encode(std::span<const Sample> samples, SectionWriters& out);

    /// A tally beside those of the catalog.
    void count_unwritten(uint64_t samples) { unwritten_ = samples; }

    /// The rows that wait for the next chunk, in the tables that can grow fast.
    size_t waiting_rows() const {
        return catalog_.stacks().size() - stacks_ + catalog_.locations().size() - locations_;
    }

private:
    struct Callees {
        uint32_t count = 0;
        uint32_t first = 0;
    };

    /// The place of a callee among those of its caller.
    struct Rank {
        uint64_t number;
        bool is_new;
    };

    Rank rank_of(size_t caller, size_t callee);
    void encode_small_tables(SectionWriters& out);
    void encode_symbols(SectionWriters& out);
    void encode_locations(SectionWriters& out);
    void encode_stacks(SectionWriters& out);
    void encode_samples(std::span<const Sample> samples, SectionWriters& out);

    const Catalog& catalog_;
    uint64_t unwritten_ = 0;

    // The first row of each table that is still to be written. Row 0 is the same everywhere.
    size_t sessions_ = 0;
    size_t events_ = 0;
    size_t notes_ = 0;
    size_t late_names_ = 0;
    size_t images_ = 1;
    size_t tasks_ = 1;
    size_t symbols_ = 1;
    size_t locations_ = 1;
    size_t stacks_ = 1;

    std::vector<Callees> callees_;  ///< By location.
    /// For a caller and a callee other than its first: the place among its callees.
    tsl::robin_map<uint64_t, uint32_t, MixedHash> ranks_;
    std::vector<uint64_t> run_tips_;  ///< Of the chunk that is being encoded.
};

}  // namespace dcprof::store
