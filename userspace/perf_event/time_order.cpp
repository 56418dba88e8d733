// SPDX-License-Identifier: GPL-2.0-or-later
// The life of a run: opened, closed into the heap, and dropped.
#include "perf_event/time_order.h"

#include <algorithm>
#include <utility>

namespace dcprof::perf {

void TimeOrder::start_run(RawRecord record, Nanoseconds time, const Owner& owner) {
    close_run();
    open_ = {.next = record.begin(), .end = record.end(), .owner = owner};
    open_time_ = time;
}

void TimeOrder::close_run() {
    if (open_.next == nullptr) {
        return;
    }
    if (free_runs_.empty()) {
        free_runs_.push_back(runs_.size());
        runs_.emplace_back();
    }
    const size_t slot = free_runs_.back();
    free_runs_.pop_back();
    runs_[slot] = std::exchange(open_, {});
    heap_.push_back({.time = open_time_, .arrival = arrivals_++, .run = slot});
    std::push_heap(heap_.begin(), heap_.end(),
                   [](const Head& a, const Head& b) { return b.before(a); });
}

void TimeOrder::drop_first() {
    const SortedRecords run = std::exchange(runs_[heap_.front().run], {});
    has_lost_records_ = has_lost_records_ || run.next != run.end;
    free_runs_.push_back(heap_.front().run);
    heap_.front() = heap_.back();
    heap_.pop_back();
    sink_first();
}

}  // namespace dcprof::perf
