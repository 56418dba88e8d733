// SPDX-License-Identifier: GPL-2.0-or-later
// The decoder's part for samples: their call chains, registers and counter values.
#pragma once

#include <map>
#include <vector>

#include "perf_event/layout.h"
#include "source/decode/resolver.h"

namespace dcprof::perf {

class SampleDecoder {
public:
    SampleDecoder(const Layout& layout, Architecture machine, bool from_file, Resolver& resolver)
        : layout_(layout), machine_(machine), from_file_(from_file), resolver_(resolver) {}

    /// Returns false if the record is too short.
    bool decode(const EventLayout& event, RawRecord record, double weight);
    void pass_over(RawRecord record);

    /// A CALLCHAIN_DEFERRED record: the user chain of a thread's samples since it entered the
    /// kernel. Returns false if the record is too short.
    bool complete_deferred(RawRecord record);
    /// Passes on the samples that wait for a user chain which will not come.
    void abandon_deferred(uint32_t tid);
    void abandon_all_deferred();

    /// Counts how long each event was enabled and running, as of the last values that were read.
    void count_times();

private:
    using Words = std::span<const uint64_t>;

    struct Chains {
        Words kernel;
        Words user;
        bool is_deferred = false;
        uint64_t cookie = 0;
    };

    struct Deferred {
        RawSample sample;
        uint64_t cookie = 0;
        std::vector<uint64_t> chain;  ///< As far as it is known.
        std::vector<GroupValue> group;

        size_t bytes() const {
            return sizeof *this + std::span(chain).size_bytes() + std::span(group).size_bytes();
        }
    };

    struct Reading {
        uint32_t event = kNoEvent;
        uint64_t value = 0;
        uint64_t time_enabled = 0;
        uint64_t time_running = 0;
    };

    using ReadingKey = std::pair<uint64_t, uint32_t>;  ///< An id, and a tid if values go by thread.
    struct ReadingHash {
        size_t operator()(const ReadingKey& key) const { return hash_pair(key.first, key.second); }
    };

    bool decode_parts(const EventLayout& event, RawRecord record, uint64_t ip, RawSample& sample);
    Words words_of(Bytes bytes);
    static Chains split_chain(Words chain, CpuMode mode);
    Words starting_at(uint64_t ip, Words chain);
    Words chain_of_branches(uint64_t first, Bytes branches);
    void take_readings(const EventLayout& event, Bytes values, RawSample& sample);
    void defer(const RawSample& sample, uint64_t cookie);
    void release(uint32_t tid, uint64_t cookie, Words user_chain);

    const Layout& layout_;
    Architecture machine_;
    bool from_file_;
    Resolver& resolver_;
    Nanoseconds last_time_ = 0;  ///< Also for the samples that have none of their own.

    // Kept from sample to sample, so that none needs an allocation.
    std::vector<uint64_t> aligned_;
    std::vector<uint64_t> mended_;
    std::vector<uint64_t> branches_;
    std::vector<GroupValue> group_;
    UserState state_{};
    RawSample blank_;

    tsl::robin_map<ReadingKey, Reading, ReadingHash> readings_;
    std::map<uint32_t, std::vector<Deferred>> deferred_;  ///< By tid.
    size_t deferred_bytes_ = 0;
};

}  // namespace dcprof::perf
