// SPDX-License-Identifier: GPL-2.0-or-later
// What a stream of samples holds, counted without keeping any of it.
#include "analysis/inventory.h"

#include <algorithm>

namespace dcprof::analysis {

void Inventory::on_samples(std::span<const Sample> samples) {
    if (!samples.empty()) {
        timeline_.add(samples);
    }
    events_.resize(catalog_.events().size());
    by_image_.resize(catalog_.images().size());
    for (const Sample& sample : samples) {
        events_[index_of(sample.event)] += {.period = sample.period, .samples = 1};
        if (!sample.from_group) {
            samples_++;
            truncated_ += is_truncated(sample.end) ? 1 : 0;
            by_image_[index_of(catalog_[catalog_[sample.stack].location].image)]++;
        }
    }
}

Weight Inventory::total(EventId event) const {
    return index_of(event) < events_.size() ? events_[index_of(event)] : Weight{};
}

std::vector<Inventory::ImageTotal> Inventory::images() const {
    std::vector<ImageTotal> totals;
    for (size_t index = 1; index < catalog_.images().size(); index++) {
        totals.push_back(
            {static_cast<ImageId>(index), index < by_image_.size() ? by_image_[index] : 0});
    }
    std::ranges::stable_sort(totals, std::greater{}, &ImageTotal::samples);
    return totals;
}

size_t Inventory::count_distinct(uint32_t Task::*number) const {
    std::vector<uint32_t> numbers;
    for (size_t index = 1; index < catalog_.tasks().size(); index++) {
        numbers.push_back(catalog_[static_cast<TaskId>(index)].*number);
    }
    std::sort(numbers.begin(), numbers.end());
    return std::unique(numbers.begin(), numbers.end()) - numbers.begin();
}

std::vector<const Session*> Inventory::sessions() const {
    std::vector<const Session*> distinct;
    for (const Session& session : catalog_.sessions()) {
        if (std::ranges::none_of(
                distinct, [&](const Session* known) { return is_same_run(*known, session); })) {
            distinct.push_back(&session);
        }
    }
    return distinct;
}

Span Inventory::span_of(const Session& session) const {
    Span span = timeline_.span({}, &session);
    // An archive of merged recordings does not tell which samples are whose.
    if (span.begin == 0 && session.start_time != 0 && session.wall_clock_offset != 0) {
        span.begin = session.start_time + session.wall_clock_offset;
    }
    return span;
}

}  // namespace dcprof::analysis
