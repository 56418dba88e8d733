// SPDX-License-Identifier: GPL-2.0-or-later
// Adding samples up, and filtering them.
#include "analysis/profile.h"

#include <tsl/robin_map.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/hash.h"

namespace dcprof::analysis {
namespace {

constexpr size_t kMostPrefetched = 512;

struct BucketHash {
    size_t operator()(const BucketKey& key) const {
        return hash_pair(index_of(key.stack) << 32 | index_of(key.task),
                         uint64_t{key.cpu} << 32 | index_of(key.event) << 8 | index_of(key.end));
    }
};

BucketKey key_of(const Sample& sample, bool by_cpu) {
    return {sample.stack, sample.task, by_cpu ? sample.cpu : 0,
            sample.event, sample.end,  sample.from_group};
}

bool listed(const std::vector<uint32_t>& numbers, uint32_t number) {
    return numbers.empty() || std::ranges::binary_search(numbers, number);
}

Nanoseconds saturating_add(Nanoseconds a, Nanoseconds b) {
    return a + std::min(b, TimeRange{}.end - a);
}

/// Remembers a verdict for each row of a table, since matching patterns is slow.
template <typename Id>
class Verdicts {
public:
    template <typename Judge>
    bool operator()(Id id, Judge judge) {
        const auto [entry, is_new] = verdicts_.try_emplace(id);
        if (is_new) {
            entry.value() = judge();
        }
        return entry->second;
    }

private:
    tsl::robin_map<Id, bool, MixedHash> verdicts_;
};

/// The parts of a filter that are the same for all samples of a bucket.
class BucketFilter {
public:
    BucketFilter(Profile& profile, const Filter& filter)
        : profile_(profile), catalog_(profile.catalog()), filter_(filter) {}

    bool accepts(const BucketKey& key) {
        return events_(key.event, [&] { return filter_.accepts(catalog_[key.event]); }) &&
               tasks_(key.task, [&] { return accepts_task(catalog_[key.task]); }) &&
               accepts_images(key) && accepts_function(key);
    }

private:
    bool accepts_task(const Task& task) const {
        return listed(filter_.pids, task.pid) && listed(filter_.tids, task.tid) &&
               filter_.thread_names.accept(
                   [&](const std::string& name) { return matches_text(name, task.name); }) &&
               filter_.cgroups.accept(
                   [&](const std::string& path) { return matches_cgroup(path, task.cgroup); });
    }

    bool accepts_images(const BucketKey& key) {
        if (filter_.images.empty() && filter_.libraries.empty() && !filter_.exclude_dependent) {
            return true;
        }
        const ImageId application = profile_.application_of(key);
        const ImageId image = profile_.image_of(key);
        const auto is_image = [&](const std::string& pattern) {
            return matches_image(pattern, catalog_[image]);
        };
        const auto is_either = [&](const std::string& pattern) {
            return is_image(pattern) || matches_image(pattern, catalog_[application]);
        };
        return images_(index_of(application) << 32 | index_of(image), [&] {
            return (!filter_.exclude_dependent || application == image) &&
                   filter_.images.accept(is_either) && filter_.libraries.accept(is_image);
        });
    }

    bool accepts_function(const BucketKey& key) {
        if (filter_.symbols.empty()) {
            return true;
        }
        const FunctionId id = profile_.functions().at(profile_.leaf(key));
        return functions_(id, [&] {
            return filter_.symbols.accept([&](const std::string& pattern) {
                return matches_function(pattern, profile_.functions()[id]);
            });
        });
    }

    Profile& profile_;
    const Catalog& catalog_;
    const Filter& filter_;
    Verdicts<EventId> events_;
    Verdicts<TaskId> tasks_;
    Verdicts<uint64_t> images_;
    Verdicts<FunctionId> functions_;
};

}  // namespace

/// Most stacks occur with one task and event, so the first bucket of each is found by the stack's
/// number alone, and only the others by hashing. Both hold a bucket's position plus one.
struct Profile::Index {
    std::vector<uint32_t> first_of_stack;
    tsl::robin_map<BucketKey, uint32_t, BucketHash> others;
    /// For each task, the one that its buckets have.
    std::vector<TaskId> stand_ins;
    std::map<std::tuple<std::string, ImageId, std::string>, TaskId> first_of_kind;
};

Profile::Profile(std::shared_ptr<binary::ImageCache> images, Settings settings)
    : images_(std::move(images)),
      settings_(std::move(settings)),
      functions_(catalog_, *images_, settings_.demangling),
      index_(std::make_unique<Index>()) {}

Profile::~Profile() = default;

void Profile::begin_input() {
    input_start_.reset();
}

inline Bucket& Profile::bucket_for(const BucketKey& key) {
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
                           !settings_.filter.tids.empty() || recorded_with("--separate-thread");
    for (size_t index = index_->stand_ins.size(); index < catalog_.tasks().size(); ++index) {
        const auto id = static_cast<TaskId>(index);
        const Task& task = catalog_[id];
        index_->stand_ins.push_back(
            by_thread
                ? id
                : index_->first_of_kind.try_emplace({task.name, task.executable, task.cgroup}, id)
                      .first->second);
    }
}

/// Both ranges of the filter as one, on the clock of the session that is being read.
TimeRange Profile::wanted_times(const Sample& first) {
    const Filter& filter = settings_.filter;
    if (filter.elapsed == TimeRange{} && filter.wall_clock == TimeRange{}) {
        return {};
    }
    const Session none;
    const Session& session = catalog_.sessions().empty() ? none : catalog_.sessions().back();
    const Nanoseconds offset = session.wall_clock_offset;
    if (offset == 0 && filter.wall_clock != TimeRange{}) {
        fail("the input does not tell the time of day; select by elapsed time, with --time");
    }
    if (!input_start_) {
        input_start_ = (session.start_time != 0 ? session.start_time : first.time) + offset;
    }
    const Nanoseconds begin =
        filter.elapsed.begin == 0 ? 0 : saturating_add(*input_start_, filter.elapsed.begin);
    const Nanoseconds end = saturating_add(*input_start_, filter.elapsed.end);
    const auto on_sample_clock = [&](Nanoseconds time) { return time - std::min(time, offset); };
    return {on_sample_clock(std::max(begin, filter.wall_clock.begin)),
            on_sample_clock(std::min(end, filter.wall_clock.end))};
}

void Profile::on_samples(std::span<const Sample> samples) {
    if (samples.empty()) {
        return;
    }
    index_->first_of_stack.resize(catalog_.stacks().size());
    recorded_.resize(catalog_.events().size());
    settings_.by_cpu = settings_.by_cpu || recorded_with("--separate-cpu");
    const TimeRange times = wanted_times(samples.front());
    const bool any_time = times == TimeRange{};
    find_stand_ins();

    // Each sample takes two loads that depend on each other and miss the cache. Apart, they
    // overlap.
    const uint32_t* first_of_stack = index_->first_of_stack.data();
    for (const Sample& sample : samples.first(std::min(samples.size(), kMostPrefetched))) {
        __builtin_prefetch(buckets_.data() +
                           (std::max(first_of_stack[index_of(sample.stack)], 1U) - 1));
    }
    for (const Sample& sample : samples) {
        const Weight weight{.period = sample.period, .samples = 1};
        recorded_[index_of(sample.event)] += weight;
        recorded_samples_ += sample.from_group ? 0 : 1;
        if ((any_time || times.contains(sample.time)) &&
            listed(settings_.filter.cpus, sample.cpu)) {
            BucketKey key = key_of(sample, settings_.by_cpu);
            key.task = index_->stand_ins[index_of(key.task)];
            bucket_for(key).weight += weight;
            if (settings_.keep_samples) {
                samples_.push_back(sample);
            }
        }
    }
}

void Profile::on_aux(const AuxData& data) {
    if (settings_.on_aux) {
        settings_.on_aux(data);
    }
}

void Profile::finish() {
    *index_ = {};
    BucketFilter filter(*this, settings_.filter);
    if (std::erase_if(buckets_, [&](const Bucket& bucket) { return !filter.accepts(bucket); }) >
        0) {
        std::erase_if(samples_,
                      [&](const Sample& sample) { return !filter.accepts(key_of(sample, false)); });
    }
    if (!std::ranges::is_sorted(samples_, {}, &Sample::time)) {
        std::ranges::stable_sort(samples_, {}, &Sample::time);
    }
    totals_.assign(catalog_.events().size(), {});
    for (const Bucket& bucket : buckets_) {
        totals_[index_of(bucket.event)] += bucket.weight;
    }
}

void Profile::clear() {
    *index_ = {};
    buckets_.clear();
    samples_.clear();
    totals_.clear();
    recorded_.clear();
    recorded_samples_ = 0;
}

std::vector<EventId> Profile::events() const {
    std::vector<EventId> events;
    for (size_t index = 0; index < catalog_.events().size(); ++index) {
        if (const auto id = static_cast<EventId>(index); settings_.filter.accepts(catalog_[id])) {
            events.push_back(id);
        }
    }
    return events;
}

Weight Profile::total(EventId event) const {
    return index_of(event) < totals_.size() ? totals_[index_of(event)] : Weight{};
}

Weight Profile::recorded(EventId event) const {
    return index_of(event) < recorded_.size() ? recorded_[index_of(event)] : Weight{};
}

bool Profile::recorded_with(std::string_view option) const {
    const std::vector<std::string>& words = catalog_.first_session().command_line;
    const auto end = std::ranges::find(words, "--");
    return !words.empty() && words.front() == "operf" &&
           std::find(words.begin(), end, option) != end;
}

ImageId Profile::image_of(const BucketKey& bucket) const {
    return functions_.canonical(catalog_[leaf(bucket)].image);
}

ImageId Profile::application_of(const BucketKey& bucket) const {
    const ImageId executable = functions_.canonical(catalog_[bucket.task].executable);
    return executable != kNoImage ? executable : image_of(bucket);
}

}  // namespace dcprof::analysis
