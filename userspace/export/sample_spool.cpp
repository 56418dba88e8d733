// SPDX-License-Identifier: GPL-2.0-or-later
// An external merge sort of samples.
#include "export/sample_spool.h"

#include <fcntl.h>
#include <tsl/robin_map.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <queue>

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"

namespace dcprof::exports {
namespace {

constexpr size_t kSamplesInBatch = 4 * kMiB / sizeof(Sample);
constexpr size_t kSamplesInRead = 16 * kKiB / sizeof(Sample);

/// /tmp is often memory.
std::string spool_folder() {
    const std::string chosen = environment("TMPDIR");
    return chosen.empty() ? "/var/tmp" : chosen;
}

/// Finds the bucket of a sample. One that the filter dropped has none.
class BucketFinder {
public:
    explicit BucketFinder(const analysis::Profile& profile) {
        uint32_t position = 0;
        for (const analysis::Bucket& bucket : profile.buckets()) {
            positions_.try_emplace(key_of(bucket), position++);
        }
    }

    const uint32_t* find(const Sample& sample) const {
        const auto found = positions_.find(key_of(sample));
        return found == positions_.end() ? nullptr : &found->second;
    }

private:
    using Key = std::array<uint32_t, 3>;
    struct Hash {
        size_t operator()(const Key& key) const {
            return hash_pair(uint64_t{key[0]} << 32 | key[1], key[2]);
        }
    };

    template <typename Sampled>
    static Key key_of(const Sampled& sampled) {
        return {static_cast<uint32_t>(sampled.stack), static_cast<uint32_t>(sampled.task),
                static_cast<uint32_t>(index_of(sampled.event) << 8 | index_of(sampled.end))};
    }

    tsl::robin_map<Key, uint32_t, Hash> positions_;
};

}  // namespace

/// Goes through one batch.
class SampleSpool::Reader {
public:
    Reader(const SampleSpool& spool, const Batch& batch, Nanoseconds shift)
        : spool_(spool), next_(batch.begin), end_(batch.end), shift_(shift) {}

    /// Returns false at the end of the batch.
    bool advance() {
        if (next_ == end_) {
            return false;
        }
        sample_ = next_ >= spool_.written_ ? spool_.held_[next_ - spool_.written_] : from_file();
        sample_.time += shift_;
        ++next_;
        return true;
    }

    const Sample& sample() const { return sample_; }

private:
    const Sample& from_file() {
        if (used_ == buffer_.size()) {
            buffer_.resize(std::min<uint64_t>(kSamplesInRead, end_ - next_));
            const size_t size = buffer_.size() * sizeof(Sample);
            const ssize_t got = ::pread(spool_.file_.get(), buffer_.data(), size,
                                        static_cast<off_t>(next_ * sizeof(Sample)));
            if (got != static_cast<ssize_t>(size)) {
                fail("cannot read a temporary file: {}", error_text(got < 0 ? errno : EIO));
            }
            used_ = 0;
        }
        return buffer_[used_++];
    }

    const SampleSpool& spool_;
    uint64_t next_;
    uint64_t end_;
    Nanoseconds shift_;
    Sample sample_;
    std::vector<Sample> buffer_;
    size_t used_ = 0;
};

void SampleSpool::collect(analysis::Profile::Settings& settings) {
    settings.keep_samples = true;
    settings.on_kept = std::bind_front(&SampleSpool::add, this);
}

void SampleSpool::add(const Sample& sample, const analysis::Timeline::Part& part) {
    if (batches_.empty() || batches_.back().end - batches_.back().begin == kSamplesInBatch ||
        batches_.back().offset != part.offset || batches_.back().input_start != part.input_start) {
        sort_last_batch();
        if (held_.size() >= kSamplesInBatch) {
            write_held();
        }
        const uint64_t position = written_ + held_.size();
        batches_.push_back({position, position, part.offset, part.input_start});
    }
    held_.push_back(sample);
    ++batches_.back().end;
}

void SampleSpool::sort_last_batch() const {
    if (!batches_.empty()) {
        const auto batch = std::span(held_).subspan(batches_.back().begin - written_);
        if (!std::ranges::is_sorted(batch, {}, &Sample::time)) {
            std::ranges::stable_sort(batch, {}, &Sample::time);
        }
    }
}

/// Where no temporary file can be made, as in a read-only container, they stay in memory.
void SampleSpool::write_held() {
    if (!file_) {
        file_ = open_file(spool_folder(), O_TMPFILE | O_RDWR, 0600);
    }
    if (!file_) {
        return;
    }
    if (!write_fully(file_.get(), std::as_bytes(std::span(held_)))) {
        fail("cannot write a temporary file in {}: {}; set TMPDIR to a folder with more room",
             spool_folder(), error_text(errno));
    }
    written_ += held_.size();
    held_.clear();
}

void SampleSpool::replay(const analysis::Profile& profile, Clock clock, const Take& take) const {
    sort_last_batch();
    const Nanoseconds common = profile.clock_offset();
    std::vector<Reader> readers;
    readers.reserve(batches_.size());
    using Head = std::pair<int64_t, size_t>;  // The time of a reader's sample, and the reader.
    std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
    const auto advance = [&](size_t index) {
        if (readers[index].advance()) {
            heads.emplace(static_cast<int64_t>(readers[index].sample().time), index);
        }
    };
    for (const Batch& batch : batches_) {
        const Nanoseconds to_common = common == 0 ? 0 : batch.offset - common;
        readers.emplace_back(*this, batch,
                             clock == Clock::common ? to_common : batch.offset - batch.input_start);
        advance(readers.size() - 1);
    }

    const BucketFinder buckets(profile);
    while (!heads.empty()) {
        const size_t index = heads.top().second;
        heads.pop();
        Sample sample = readers[index].sample();
        sample.event = profile.merged(sample.event);
        sample.stack = profile.shown(sample.stack);
        if (const uint32_t* bucket = buckets.find(sample)) {
            take(sample, *bucket);
        }
        advance(index);
    }
}

}  // namespace dcprof::exports
