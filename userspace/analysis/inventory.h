// SPDX-License-Identifier: GPL-2.0-or-later
// What a stream of samples holds, counted without keeping any of it.
#pragma once

#include <vector>

#include "analysis/timeline.h"
#include "analysis/weight.h"

namespace dcprof::analysis {

class Inventory final : public SampleSink {
public:
    struct ImageTotal {
        ImageId image = kNoImage;
        uint64_t samples = 0;  ///< Taken in it; 0 for one that only holds callers.
    };

    explicit Inventory(const Catalog& catalog) : catalog_(catalog) {}

    void on_samples(std::span<const Sample> samples) override;
    void on_aux(const AuxData& data) override { aux_bytes_ += data.bytes.size(); }

    Timeline& timeline() { return timeline_; }
    const Timeline& timeline() const { return timeline_; }
    const Catalog& catalog() const { return catalog_; }
    /// Sample records, of all events.
    uint64_t samples() const { return samples_; }
    uint64_t truncated() const { return truncated_; }
    uint64_t aux_bytes() const { return aux_bytes_; }
    Weight total(EventId event) const;
    /// The most samples first.
    std::vector<ImageTotal> images() const;
    size_t process_count() const { return count_distinct(&Task::pid); }
    size_t thread_count() const { return count_distinct(&Task::tid); }

    /// One for each run of a recorder, however many of its files were read.
    std::vector<const Session*> sessions() const;
    /// What the input holds of a session's run.
    Span span_of(const Session& session) const;

private:
    size_t count_distinct(uint32_t Task::*number) const;

    const Catalog& catalog_;
    Timeline timeline_{catalog_};
    std::vector<Weight> events_;
    std::vector<uint64_t> by_image_;
    uint64_t samples_ = 0;
    uint64_t truncated_ = 0;
    uint64_t aux_bytes_ = 0;
};

}  // namespace dcprof::analysis
