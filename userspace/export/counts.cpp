// SPDX-License-Identifier: GPL-2.0-or-later
// Adding samples up in the measure of an export: by bucket, and by thread.
#include "export/counts.h"

#include <cmath>
#include <functional>

#include "export/numbering.h"

namespace dcprof::exports {
namespace {

analysis::Weight total_of(const analysis::Profile& profile, const std::vector<EventId>& events) {
    analysis::Weight total;
    for (const EventId event : events) {
        total += profile.total(event);
    }
    return total;
}

}  // namespace

bool weigh_the_same(const analysis::Profile& profile, const std::vector<EventId>& events) {
    const analysis::Weight total = total_of(profile, events);
    const uint64_t mean = total.empty() ? 0 : total.period / total.samples;
    return std::ranges::all_of(profile.buckets(), [&](const analysis::Bucket& bucket) {
        return bucket.weight.period == bucket.weight.samples * mean ||
               std::ranges::find(events, bucket.event) == events.end();
    });
}

double unit_period(const analysis::Profile& profile, const Settings& settings) {
    const analysis::Weight total = total_of(profile, settings.events);
    return settings.measure == Measure::mean_periods
               ? static_cast<double>(total.period) / static_cast<double>(total.samples)
               : 1;
}

std::vector<uint64_t> whole_counts(analysis::Profile& profile, const Settings& settings) {
    const std::vector<analysis::Bucket>& buckets = profile.buckets();
    std::vector<uint64_t> counts(buckets.size());
    std::vector<std::pair<analysis::FunctionId, size_t>> by_function;
    for (size_t index = 0; index < buckets.size(); ++index) {
        if (!settings.has(buckets[index].event)) {
            continue;
        }
        counts[index] = settings.count(buckets[index].weight);
        if (settings.measure == Measure::mean_periods) {
            by_function.emplace_back(profile.functions().at(profile.leaf(buckets[index])), index);
        }
    }
    // The running sum is rounded, and not each count: a function with many light stacks would
    // otherwise lose them all.
    std::ranges::sort(by_function);
    const double unit = unit_period(profile, settings);
    uint64_t sum = 0;
    uint64_t given = 0;
    for (const auto& [function, index] : by_function) {
        sum += counts[index];
        const auto due = static_cast<uint64_t>(std::llround(static_cast<double>(sum) / unit));
        counts[index] = due - std::exchange(given, due);
    }
    return counts;
}

std::vector<ThreadSamples> samples_by_thread(const analysis::Profile& profile,
                                             const Settings& settings) {
    Numbering<uint64_t> numbers;
    std::vector<ThreadSamples> threads;
    for (const Sample& sample : profile.samples()) {
        if (settings.has(sample.event)) {
            const Task& task = profile.catalog()[sample.task];
            const uint32_t number = numbers(uint64_t{task.pid} << 32 | task.tid);
            threads.resize(numbers.size());
            threads[number].task = &task;
            threads[number].count += settings.count(sample);
            threads[number].samples.push_back(&sample);
        }
    }
    std::ranges::stable_sort(threads, std::greater{}, &ThreadSamples::count);
    return threads;
}

}  // namespace dcprof::exports
