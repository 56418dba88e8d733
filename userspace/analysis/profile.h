// SPDX-License-Identifier: GPL-2.0-or-later
// A stream of samples, filtered and added up.
//
// A sample costs one counter. Names, most of the filter and every view work on the buckets, of
// which there is one for each distinct event, task and stack. Recordings of one event at different
// rates are one event, since each sample has its own weight.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "analysis/filter.h"
#include "analysis/functions.h"
#include "analysis/timeline.h"
#include "analysis/weight.h"
#include "model/sample.h"

namespace dcprof::analysis {

/// What the samples of a bucket share.
struct BucketKey {
    StackId stack = kEmptyStack;
    TaskId task = kNoTask;
    uint32_t cpu = 0;  ///< 0 unless Settings::by_cpu.
    EventId event{};
    StackEnd end : 8 = DCPROF_END_NOT_WALKED;
    bool from_group = false;
    /// 0 unless Settings::by_run. It is Timeline::Part::run or, in a window of time, the host.
    uint32_t run = 0;
    uint32_t step = 0;  ///< Unix time over Settings::step; 0 without that.

    bool operator==(const BucketKey&) const = default;
};

struct Bucket : BucketKey {
    Weight weight;
};

/// What is known of a recording whose samples come as sums.
struct Totals {
    std::vector<TimeRange> covered;                    ///< Unix times.
    std::vector<std::pair<EventId, Weight>> recorded;  ///< As Profile::recorded() is to give them.
    uint64_t samples = 0;                              ///< Sample records.
};

class Profile final : public SampleSink {
public:
    struct Settings {
        Filter filter;
        binary::Demangling demangling = binary::Demangling::normal;
        bool by_cpu = false;  ///< A session that was recorded with CPUs apart turns it on.
        bool by_run = false;
        Nanoseconds step = 0;     ///< Keeps apart stretches of this many whole seconds.
        bool wall_clock = false;  ///< Selects the event "wall", whatever the filter says.
        bool keep_samples = false;
        /// No view will look at callers, so stacks may lack those that the profile does not need.
        bool flat = false;
        /// Keep the frames of a runtime's own machinery, between and below the program's.
        bool internals = false;
        /// The times of those count from the start of each recording, as Filter::elapsed does.
        bool elapsed_times = false;
        /// With `keep_samples`, takes them in place of samples(). They have passed only the
        /// filter's times and CPUs, and are not yet on one clock.
        std::function<void(const Sample&, const Timeline::Part&)> on_kept;
        /// If false, tasks that differ in their ids alone may share buckets, under the first one's.
        bool by_thread = true;
        std::function<void(const AuxData&)> on_aux = [](const AuxData& /*data*/) {};
    };

    Profile(std::shared_ptr<images::ImageCache> images, Settings settings);
    ~Profile() override;

    // Feeding it: for each input begin_input(), for each of its parts begin_part() and the stream,
    // and then finish().
    Catalog& catalog() { return catalog_; }
    void begin_input() { timeline_.begin_input(); }
    /// As Timeline::begin_part().
    void begin_part(Nanoseconds stated);
    void on_samples(std::span<const Sample> samples) override;
    void on_aux(const AuxData& data) override { settings_.on_aux(data); }
    bool needs_callers(const Sample& sample) override;
    // In place of those streams: sums of samples that have passed the filter's times and CPUs,
    // and the totals of the recordings that they are from.
    void add_sum(const Bucket& sum);
    void add_totals(const Totals& totals);
    const Settings& settings() const { return settings_; }
    /// All but its times and CPUs may change until finish().
    Filter& filter() { return settings_.filter; }
    const Filter& filter() const { return settings_.filter; }
    /// Applies the rest of the filter. The profile takes no more samples.
    void finish();
    /// After finish(): takes the same samples in other buckets, such as one for each host.
    void replace_buckets(std::vector<Bucket> buckets) { buckets_ = std::move(buckets); }

    const Catalog& catalog() const { return catalog_; }
    Functions& functions() { return functions_; }
    const Functions& functions() const { return functions_; }
    images::ImageCache& images() { return *images_; }

    /// The events that the filter accepts, with samples or not; of those that are merged, the
    /// first.
    std::vector<EventId> events() const;
    /// The one that stands for an event in events() and in the buckets.
    EventId merged(EventId event) const { return merged_[index_of(event)]; }
    /// The one that stands in the buckets for a stack of the input.
    StackId shown(StackId stack) const { return shown_.empty() ? stack : shown_[index_of(stack)]; }
    /// The events between its samples, if they are fixed and the same in all inputs; else 0.
    uint64_t fixed_period(EventId event) const;
    const std::vector<Bucket>& buckets() const { return buckets_; }
    /// With Settings::keep_samples: those that passed the filter, in order of time.
    const std::vector<Sample>& samples() const { return samples_; }
    /// What passed the filter.
    Weight total(EventId event) const;
    /// What would have passed it, but is idle time.
    Weight idle(EventId event) const;
    /// The same for all events, in sample records.
    uint64_t idle_samples() const { return idle_samples_; }
    /// All that the inputs hold of one event of the catalog, idle time aside.
    Weight recorded(EventId event) const;
    /// All sample records in the inputs.
    uint64_t recorded_samples() const { return recorded_samples_; }
    const Timeline& timeline() const { return timeline_; }
    /// The time that was both recorded and selected.
    Span span() const { return timeline_.span(settings_.filter); }
    /// Makes the times of samples(), from whichever host and boot, Unix times; 0 if not known.
    Nanoseconds clock_offset() const { return timeline_.common_offset(); }
    /// Where flat views put the samples: the sampled location, or the one that began a wait.
    LocationId leaf(const BucketKey& bucket) const {
        return !waiters_.empty() && catalog_[bucket.event].off_cpu
                   ? waiters_[index_of(bucket.stack)]
                   : catalog_[bucket.stack].location;
    }
    /// The image that the sample was taken in.
    ImageId image_of(const BucketKey& bucket) const;
    /// The program that was running. For a kernel thread it is the sampled image.
    ImageId application_of(const BucketKey& bucket) const;

private:
    struct Index;

    Bucket& bucket_for(const BucketKey& key);
    void find_stand_ins();
    void add_selected(std::span<const Sample> samples, const Timeline::Part& part);
    void note_events_of_part();
    void put_samples_on_one_clock();
    void merge_events();
    void merge_into_wall_clock();
    void unite_generated_code();
    void hide_machinery();
    void find_waiters();
    void drop_unwanted();

    std::shared_ptr<images::ImageCache> images_;
    Settings settings_;
    Catalog catalog_;
    Functions functions_;
    Timeline timeline_{catalog_};
    std::unique_ptr<Index> index_;
    std::vector<Bucket> buckets_;
    std::vector<Sample> samples_;
    std::vector<Weight> totals_;
    std::vector<Weight> idle_;
    std::vector<Weight> recorded_;
    std::vector<EventId> merged_;
    std::vector<StackId> shown_;
    std::vector<LocationId> waiters_;  ///< By stack, if there are waits.
    uint64_t idle_samples_ = 0;
    uint64_t recorded_samples_ = 0;
    bool has_sums_ = false;
};

}  // namespace dcprof::analysis
