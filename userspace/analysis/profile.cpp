// SPDX-License-Identifier: GPL-2.0-or-later
// Adding samples up, and filtering them.
#include "analysis/profile.h"

#include <tsl/robin_map.h>

#include <algorithm>
#include <map>
#include <set>

#include "analysis/bucket_filter.h"
#include "analysis/function_search.h"
#include "analysis/idle.h"
#include "analysis/own_code.h"
#include "base/error.h"
#include "base/hash.h"
#include "model/wait_marks.h"

namespace dcprof::analysis {
namespace {

constexpr size_t kMostPrefetched = 512;

struct BucketHash {
    size_t operator()(const BucketKey& key) const {
        return hash_pair(index_of(key.stack) << 32 | index_of(key.task),
                         uint64_t{key.cpu ^ key.run << 12 ^ key.step} << 32 |
                             index_of(key.event) << 8 | index_of(key.end));
    }
};

BucketKey key_of(const Sample& sample, bool by_cpu) {
    return {sample.stack, sample.task, by_cpu ? sample.cpu : 0,
            sample.event, sample.end,  sample.from_group};
}

Weight weight_of(const std::vector<Weight>& weights, EventId event) {
    return index_of(event) < weights.size() ? weights[index_of(event)] : Weight{};
}

bool differ_only_in_rate(const Event& a, const Event& b) {
    return a.name == b.name && a.unit_mask == b.unit_mask && a.off_cpu == b.off_cpu &&
           a.unit == b.unit;
}

/// Cuts a wait to the part of it that lies in `times`. Returns false if none does.
bool cut_wait(TimeRange& wait, TimeRange times) {
    wait = {std::max(wait.begin, times.begin), std::min(wait.end, times.end)};
    return wait.begin < wait.end;
}

/// Files that one flight recorder wrote in turn hold many of the same samples.
class RingSnapshots {
public:
    /// Leaves out those from a time that an earlier snapshot has. The result lasts until the next
    /// call.
    std::span<const Sample> new_ones(std::span<const Sample> samples, const Catalog& catalog,
                                     const Timeline& timeline) {
        const Timeline::Part& part = timeline.parts().back();
        if (!part.session || !catalog.sessions()[*part.session].is_flight_recorder) {
            return samples;
        }
        std::map<size_t, TimeRange>& snapshots = times_[part.run];
        const auto own =
            snapshots.try_emplace(timeline.parts().size(), TimeRange{UINT64_MAX, 0}).first;
        new_.clear();
        for (const Sample& sample : samples) {
            own->second = own->second.joined({sample.time, sample.time + 1});
            if (std::none_of(snapshots.begin(), own, [&](const auto& earlier) {
                    return earlier.second.contains(sample.time);
                })) {
                new_.push_back(sample);
            }
        }
        return new_;
    }

private:
    std::map<uint32_t, std::map<size_t, TimeRange>> times_;  ///< By run, and by part.
    std::vector<Sample> new_;
};

}  // namespace

/// Most stacks occur with one task and event, so the first bucket of each is found by the stack's
/// number alone, and only the others by hashing. Both hold a bucket's position plus one.
struct Profile::Index {
    std::vector<uint32_t> first_of_stack;
    tsl::robin_map<BucketKey, uint32_t, BucketHash> others;
    /// For each task, the one that its buckets have.
    std::vector<TaskId> stand_ins;
    std::map<std::tuple<std::string, ImageId, std::string, LabelsId>, TaskId> first_of_kind;
    std::vector<uint32_t> hosts;  ///< For each task, a number for its label "host".
    std::map<std::string, uint32_t> host_numbers;

    size_t native_images = 0;  ///< How many of the first images cannot be a runtime's.

    /// Events of one name that were sampled side by side, and would count double if merged.
    std::set<std::pair<EventId, EventId>> sampled_together;
    std::vector<Weight> recorded_before_part;
    RingSnapshots snapshots;
    /// Where the kept samples of each clock begin, and its offset.
    std::vector<std::pair<size_t, Nanoseconds>> clocks;
};

Profile::Profile(std::shared_ptr<images::ImageCache> images, Settings settings)
    : images_(std::move(images)),
      settings_(std::move(settings)),
      functions_(catalog_, *images_, settings_.demangling),
      index_(std::make_unique<Index>()) {}

Profile::~Profile() = default;

void Profile::begin_part(Nanoseconds stated) {
    note_events_of_part();
    timeline_.begin_part(stated);
}

void Profile::note_events_of_part() {
    std::vector<EventId> sampled;
    for (size_t index = 0; index < recorded_.size(); ++index) {
        const auto event = static_cast<EventId>(index);
        if (recorded_[index] != weight_of(index_->recorded_before_part, event)) {
            for (const EventId earlier : sampled) {
                if (differ_only_in_rate(catalog_[earlier], catalog_[event])) {
                    index_->sampled_together.emplace(earlier, event);
                }
            }
            sampled.push_back(event);
        }
    }
    index_->recorded_before_part = recorded_;
}

[[gnu::always_inline]] inline Bucket& Profile::bucket_for(const BucketKey& key) {
    uint32_t* number = &index_->first_of_stack[index_of(key.stack)];
    if (*number != 0 && static_cast<const BucketKey&>(buckets_[*number - 1]) != key) {
        number = &index_->others[key];
    }
    if (*number == 0) {
        buckets_.push_back({key, {}});
        *number = static_cast<uint32_t>(buckets_.size());
    }
    return buckets_[*number - 1];
}

void Profile::find_stand_ins() {
    const bool by_thread = settings_.by_thread || !settings_.filter.pids.empty() ||
                           !settings_.filter.tids.empty() ||
                           catalog_.first_session().separates_threads;
    for (size_t index = index_->stand_ins.size(); index < catalog_.tasks().size(); ++index) {
        const auto id = static_cast<TaskId>(index);
        const Task& task = catalog_[id];
        const std::string host(settings_.by_run ? catalog_[task.labels].value_of("host") : "");
        index_->hosts.push_back(
            index_->host_numbers.try_emplace(host, index_->host_numbers.size()).first->second);
        index_->stand_ins.push_back(
            by_thread ? id
                      : index_->first_of_kind
                            .try_emplace({task.name, task.executable, task.cgroup, task.labels}, id)
                            .first->second);
    }
}

void Profile::add_selected(std::span<const Sample> samples, const Timeline::Part& part) {
    const Filter& filter = settings_.filter;
    if (part.offset == 0 && (filter.wall_clock != TimeRange{} || settings_.step != 0)) {
        fail("a perf.data tells the time of day only if perf record had -k mono{}",
             settings_.step != 0 ? "" : "; select by elapsed time, with --time");
    }
    const TimeRange times = Timeline::wanted_in(part, filter);
    const bool any_time = !filter.selects_times();
    // A window of time is one run on each host, also if the recorder was restarted in it.
    const bool by_host = settings_.by_run && filter.wall_clock != TimeRange{};
    const uint32_t run = settings_.by_run ? part.run : 0;
    const Nanoseconds step = settings_.step;
    const bool any_cpu = filter.cpus.empty();
    const bool by_cpu = settings_.by_cpu;
    const TaskId* stand_ins = index_->stand_ins.data();
    uint64_t records = 0;
    for (const Sample& sample : samples) {
        TimeRange counted{sample.time, sample.time + sample.period};
        recorded_[index_of(sample.event)] += {.period = sample.period, .samples = 1};
        records += sample.from_group ? 0 : 1;
        if ((!any_cpu && !listed(filter.cpus, sample.cpu)) ||
            (!any_time && !(catalog_[sample.event].off_cpu ? cut_wait(counted, times)
                                                           : times.contains(sample.time)))) {
            continue;
        }
        BucketKey key = key_of(sample, by_cpu);
        key.task = stand_ins[index_of(key.task)];
        key.run = by_host ? index_->hosts[index_of(key.task)] : run;
        key.step = step == 0 ? 0 : static_cast<uint32_t>((counted.begin + part.offset) / step);
        bucket_for(key).weight += {.period = counted.end - counted.begin, .samples = 1};
        if (settings_.keep_samples) {
            Sample kept = sample;
            kept.time = settings_.elapsed_times ? part.elapsed_at(counted.begin) : counted.begin;
            kept.period = counted.end - counted.begin;
            settings_.on_kept ? settings_.on_kept(kept, part) : samples_.push_back(kept);
        }
    }
    recorded_samples_ += records;
}

void Profile::on_samples(std::span<const Sample> samples) {
    if (samples.empty()) {
        return;
    }
    index_->first_of_stack.resize(catalog_.stacks().size());
    recorded_.resize(catalog_.events().size());
    settings_.by_cpu = settings_.by_cpu || catalog_.first_session().separates_cpus;
    const Timeline::Part& part = timeline_.add(samples);
    if (index_->clocks.empty() || index_->clocks.back().second != part.offset) {
        index_->clocks.emplace_back(samples_.size(), part.offset);
    }
    find_stand_ins();

    // Each sample takes two loads that depend on each other and miss the cache. Apart, they
    // overlap.
    const uint32_t* first_of_stack = index_->first_of_stack.data();
    for (const Sample& sample : samples.first(std::min(samples.size(), kMostPrefetched))) {
        __builtin_prefetch(buckets_.data() +
                           (std::max(first_of_stack[index_of(sample.stack)], 1U) - 1));
    }
    add_selected(index_->snapshots.new_ones(samples, catalog_, timeline_), part);
}

// A flat view takes from them the script's function, the function that waited, and whether an idle
// CPU was in an interrupt.
bool Profile::needs_callers(const Sample& sample) {
    if (!settings_.flat || !settings_.filter.focus.empty()) {
        return true;
    }
    for (size_t& image = index_->native_images; image < catalog_.images().size(); ++image) {
        if (may_be_script(catalog_[static_cast<ImageId>(image)])) {
            return true;
        }
    }
    return catalog_[sample.event].off_cpu || catalog_[sample.task].is_idle();
}

void Profile::add_sum(const Bucket& sum) {
    index_->first_of_stack.resize(catalog_.stacks().size());
    bucket_for(sum).weight += sum.weight;
}

void Profile::add_totals(const Totals& totals) {
    has_sums_ = true;
    recorded_.resize(catalog_.events().size());
    for (const auto& [event, weight] : totals.recorded) {
        recorded_[index_of(event)] += weight;
    }
    recorded_samples_ += totals.samples;
    note_events_of_part();
    for (const TimeRange& times : totals.covered) {
        timeline_.add_covered(times);
    }
}

void Profile::put_samples_on_one_clock() {
    const Nanoseconds common = settings_.elapsed_times ? 0 : timeline_.common_offset();
    size_t end = samples_.size();
    for (auto clock = index_->clocks.rbegin(); common != 0 && clock != index_->clocks.rend();
         ++clock) {
        for (size_t index = clock->first; clock->second != common && index < end; ++index) {
            samples_[index].time += clock->second - common;
        }
        end = clock->first;
    }
}

void Profile::merge_events() {
    const Filter& filter = settings_.filter;
    std::map<std::string_view, std::vector<EventId>> by_name;
    for (const Event& event : catalog_.events()) {
        const auto id = static_cast<EventId>(merged_.size());
        std::vector<EventId>& namesakes = by_name[event.name];
        std::set<EventId> ruled_out;
        for (const EventId other : namesakes) {
            if (index_->sampled_together.contains({other, id})) {
                ruled_out.insert(merged(other));
            }
        }
        const auto first = std::ranges::find_if(namesakes, [&](EventId other) {
            return !ruled_out.contains(merged(other)) &&
                   differ_only_in_rate(catalog_[other], event) &&
                   filter.accepts(catalog_[other]) == filter.accepts(event);
        });
        merged_.push_back(first == namesakes.end() ? id : merged(*first));
        namesakes.push_back(id);
    }
}

void Profile::merge_into_wall_clock() {
    std::set<EventId> clocks;
    for (const EventId event : merged_) {
        if (catalog_[event].counts_nanoseconds() && !catalog_[event].off_cpu) {
            clocks.insert(event);
        }
    }
    if (clocks.size() != 1 ||
        std::ranges::count(catalog_.events(), kRunnableEvent, &Event::name) == 0) {
        fail(
            "wall-clock time takes one clock and all waits; record with --wall, through the module "
            "or BPF");
    }
    const EventId wall =
        catalog_.intern(Event{.name = "wall",
                              .description = "Nanoseconds of running and of waiting",
                              .unit = Unit::nanoseconds,
                              .off_cpu = true});
    merged_.push_back(wall);
    for (EventId& event : merged_) {
        event = settings_.filter.accepts(catalog_[event]) ? wall : event;
    }
}

void Profile::unite_generated_code() {
    if (std::ranges::count(catalog_.images(), ImageKind::anonymous, &ImageInfo::kind) > 0) {
        functions_.show_generated_code_as(catalog_.intern(
            ImageInfo{.kind = ImageKind::anonymous, .path = std::string(kGeneratedCode)}));
    }
}

void Profile::hide_machinery() {
    shown_ = without_machinery(catalog_, functions_);
    if (shown_.empty()) {
        return;
    }
    index_->first_of_stack.resize(catalog_.stacks().size());
    for (Bucket bucket : std::exchange(buckets_, {})) {
        bucket.stack = shown(bucket.stack);
        bucket_for(bucket).weight += bucket.weight;
    }
    *index_ = {};
    for (Sample& sample : samples_) {
        sample.stack = shown(sample.stack);
    }
}

void Profile::find_waiters() {
    for (const Bucket& bucket : buckets_) {
        if (catalog_[bucket.event].off_cpu) {
            waiters_.resize(catalog_.stacks().size());
            waiters_[index_of(bucket.stack)] = own_location(catalog_, functions_, bucket.stack);
        } else if (catalog_[merged(bucket.event)].off_cpu) {
            waiters_.resize(catalog_.stacks().size());
            waiters_[index_of(bucket.stack)] = catalog_[bucket.stack].location;
        }
    }
}

void Profile::drop_unwanted() {
    allow_any_scope(*this, settings_.filter.symbols.include);
    allow_any_scope(*this, settings_.filter.focus);
    BucketFilter filter(*this);
    IdleSamples idle(catalog_, functions_);
    const bool wants_idle = settings_.filter.wants_idle();
    const auto is_idle = [&](const auto& sampled) {
        return !wants_idle && idle.contain(sampled.event, sampled.task, sampled.stack);
    };
    idle_.assign(catalog_.events().size(), {});
    recorded_.resize(catalog_.events().size());
    const size_t dropped = std::erase_if(buckets_, [&](const Bucket& bucket) {
        if (is_idle(bucket)) {
            recorded_[index_of(bucket.event)] -= has_sums_ ? Weight{} : bucket.weight;
            if (filter.accepts(bucket)) {
                idle_[index_of(merged(bucket.event))] += bucket.weight;
                idle_samples_ += bucket.from_group ? 0 : bucket.weight.samples;
            }
            return true;
        }
        return !filter.accepts(bucket);
    });
    if (dropped > 0) {
        std::erase_if(samples_, [&](const Sample& sample) {
            return !filter.accepts(key_of(sample, false)) || is_idle(sample);
        });
    }
}

void Profile::finish() {
    note_events_of_part();
    timeline_.end_part();
    put_samples_on_one_clock();
    if (settings_.wall_clock) {
        settings_.filter.events = {"wall"};
    }
    merge_events();
    if (settings_.filter.wants_wall_clock()) {
        merge_into_wall_clock();
    }
    *index_ = {};
    unite_generated_code();
    if (!settings_.internals) {
        hide_machinery();
    }
    find_waiters();
    drop_unwanted();
    if (!std::ranges::is_sorted(samples_, {}, &Sample::time)) {
        std::ranges::stable_sort(samples_, {}, &Sample::time);
    }
    for (Sample& sample : samples_) {
        sample.event = merged(sample.event);
    }
    totals_.assign(catalog_.events().size(), {});
    for (Bucket& bucket : buckets_) {
        bucket.event = merged(bucket.event);
        totals_[index_of(bucket.event)] += bucket.weight;
    }
}

std::vector<EventId> Profile::events() const {
    std::vector<EventId> events;
    for (size_t index = 0; index < merged_.size(); ++index) {
        const auto id = static_cast<EventId>(index);
        if (merged(id) == id && settings_.filter.accepts(catalog_[id])) {
            events.push_back(id);
        }
    }
    return events;
}

uint64_t Profile::fixed_period(EventId event) const {
    for (size_t index = 0; index < merged_.size(); ++index) {
        if (merged_[index] == event &&
            catalog_[static_cast<EventId>(index)].period != catalog_[event].period) {
            return 0;
        }
    }
    return catalog_[event].period;
}

Weight Profile::total(EventId event) const {
    return weight_of(totals_, event);
}

Weight Profile::idle(EventId event) const {
    return weight_of(idle_, event);
}

Weight Profile::recorded(EventId event) const {
    return weight_of(recorded_, event);
}

ImageId Profile::image_of(const BucketKey& bucket) const {
    return functions_.canonical(catalog_[leaf(bucket)].image);
}

ImageId Profile::application_of(const BucketKey& bucket) const {
    const ImageId executable = functions_.canonical(catalog_[bucket.task].executable);
    return executable != kNoImage ? executable : image_of(bucket);
}

}  // namespace dcprof::analysis
