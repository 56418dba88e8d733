// SPDX-License-Identifier: GPL-2.0-or-later
// A stream of samples, filtered and added up.
//
// A sample costs one counter. Names, most of the filter and every view work on the buckets, of
// which there is one for each distinct event, task and stack.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "analysis/filter.h"
#include "analysis/functions.h"
#include "analysis/weight.h"
#include "model/sample.h"

namespace dcprof::analysis {

/// What the samples of a bucket share.
struct BucketKey {
    StackId stack = kEmptyStack;
    TaskId task = kNoTask;
    uint32_t cpu = 0;  ///< 0 unless Settings::by_cpu.
    EventId event{};
    StackEnd end = StackEnd::not_walked;
    bool from_group = false;

    bool operator==(const BucketKey&) const = default;
};

struct Bucket : BucketKey {
    Weight weight;
};

class Profile final : public SampleSink {
public:
    struct Settings {
        Filter filter;
        binary::Demangling demangling = binary::Demangling::normal;
        bool by_cpu = false;  ///< A session that was recorded with CPUs apart turns it on.
        bool keep_samples = false;
        /// If false, tasks that differ in their ids alone may share buckets, under the first one's.
        bool by_thread = true;
        std::function<void(const AuxData&)> on_aux;
    };

    Profile(std::shared_ptr<binary::ImageCache> images, Settings settings);
    ~Profile() override;

    // Feeding it: for each input begin_input() and the stream, and then finish().
    Catalog& catalog() { return catalog_; }
    void begin_input();
    void on_samples(std::span<const Sample> samples) override;
    void on_aux(const AuxData& data) override;
    /// All but its times and CPUs may change until finish().
    Filter& filter() { return settings_.filter; }
    /// Applies the rest of the filter. Only clear() makes the profile take samples again.
    void finish();
    /// Forgets the samples and keeps the catalog and the names, for a live view.
    void clear();

    const Catalog& catalog() const { return catalog_; }
    Functions& functions() { return functions_; }
    const Functions& functions() const { return functions_; }
    binary::ImageCache& images() { return *images_; }

    /// The events that the filter accepts, with samples or not.
    std::vector<EventId> events() const;
    const std::vector<Bucket>& buckets() const { return buckets_; }
    /// With Settings::keep_samples: those that passed the filter, in order of time.
    const std::vector<Sample>& samples() const { return samples_; }
    /// What passed the filter.
    Weight total(EventId event) const;
    /// All that the inputs hold.
    Weight recorded(EventId event) const;
    /// The same for all events, in sample records.
    uint64_t recorded_samples() const { return recorded_samples_; }
    /// Whether operf made the first input, and was given this option.
    bool recorded_with(std::string_view option) const;

    LocationId leaf(const BucketKey& bucket) const { return catalog_[bucket.stack].location; }
    /// The image that the sample was taken in.
    ImageId image_of(const BucketKey& bucket) const;
    /// The program that was running. For a kernel thread it is the sampled image.
    ImageId application_of(const BucketKey& bucket) const;

private:
    struct Index;

    Bucket& bucket_for(const BucketKey& key);
    void find_stand_ins();
    TimeRange wanted_times(const Sample& first);

    std::shared_ptr<binary::ImageCache> images_;
    Settings settings_;
    Catalog catalog_;
    Functions functions_;
    std::unique_ptr<Index> index_;
    std::vector<Bucket> buckets_;
    std::vector<Sample> samples_;
    std::vector<Weight> totals_;
    std::vector<Weight> recorded_;
    uint64_t recorded_samples_ = 0;
    std::optional<Nanoseconds> input_start_;  ///< Unix time, where the input tells it.
};

}  // namespace dcprof::analysis
