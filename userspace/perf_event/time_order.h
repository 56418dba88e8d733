// SPDX-License-Identifier: GPL-2.0-or-later
// Puts records in order of time, without copying them or keeping anything for each.
//
// Each CPU's ring is nearly in order already, so a stream is a sequence of *runs*: records that
// lie one after another in memory and whose times do not fall. A run is two pointers, and taking
// records out is a merge of the runs by way of a heap. Equal times keep their order of arrival.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "perf_event/layout.h"

namespace dcprof::perf {

class TimeOrder {
public:
    /// Keeps the memory of records alive. It is let go with the last record in that memory.
    using Owner = std::shared_ptr<const void>;
    static constexpr Nanoseconds kEverything = ~0ULL;

    /// The layout must not change while records are held.
    explicit TimeOrder(const Layout& layout) : layout_(layout) {}

    void add(RawRecord record, const Owner& owner) {
        const Nanoseconds time = layout_.time_of(record);
        if (record.begin() != open_.end || time < last_added_ || owner != open_.owner)
            [[unlikely]] {
            close_run();
            open_ = {.next = record.begin(), .owner = owner};
            open_time_ = time;
        }
        open_.end = record.end();
        last_added_ = time;
        newest_ = time > newest_ ? time : newest_;
    }

    /// Calls `take(RawRecord)` for each record up to and at the time `limit`, the oldest first.
    template <typename Take>
    void flush(Nanoseconds limit, Take&& take) {
        flush_while(limit, [&](RawRecord record) {
            take(record);
            return true;
        });
    }

    /// The same, but it also stops once `take` has returned false.
    template <typename Take>
    void flush_while(Nanoseconds limit, Take&& take) {
        close_run();
        for (bool more = true; more && !heap_.empty() && heap_.front().time <= limit;) {
            Head& head = heap_.front();
            SortedRecords& run = *head.run;
            if (!run.has_record()) [[unlikely]] {
                drop_first();
                continue;
            }
            const RawRecord record(run.next);
            if (head.time < passed_) [[unlikely]] {
                late_ += head.time != 0 ? 1 : 0;
            } else {
                oldest_ = passed_ == 0 ? head.time : oldest_;
                passed_ = head.time;
            }
            more = take(record);
            run.next = record.end();
            if (!run.has_record()) [[unlikely]] {
                drop_first();
            } else {
                head.time = layout_.time_of(RawRecord(run.next));
                sink_first();
            }
        }
    }

    /// The time of the record that was added last.
    Nanoseconds last_added() const { return last_added_; }
    /// The first time other than 0 that was passed on; else newest().
    Nanoseconds oldest() const { return oldest_ != 0 ? oldest_ : newest_; }
    /// The latest time that was ever added.
    Nanoseconds newest() const { return newest_; }
    /// How many records came after later ones had been passed on.
    uint64_t late() const { return late_; }
    /// Whether any were overwritten while they waited, as those of a mapped file can be.
    bool has_lost_records() const { return has_lost_records_; }
    size_t run_count() const { return heap_.size() + (open_.next != nullptr ? 1 : 0); }

private:
    struct SortedRecords {
        const std::byte* next = nullptr;
        const std::byte* end = nullptr;
        Owner owner;

        bool has_record() const {
            constexpr auto kLeast = static_cast<ptrdiff_t>(RawRecord::kHeaderSize);
            return end - next >= kLeast && RawRecord(next).size() >= RawRecord::kHeaderSize &&
                   RawRecord(next).size() <= static_cast<size_t>(end - next);
        }
    };

    struct Head {
        Nanoseconds time = 0;  ///< Of the run's next record.
        uint64_t arrival = 0;
        std::unique_ptr<SortedRecords> run;

        bool before(const Head& other) const {
            return time != other.time ? time < other.time : arrival < other.arrival;
        }
    };

    void close_run() {
        if (open_.next != nullptr) {
            heap_.push_back({open_time_, arrivals_++,
                             std::make_unique<SortedRecords>(std::exchange(open_, {}))});
            std::ranges::push_heap(heap_, [](const Head& a, const Head& b) { return b.before(a); });
        }
    }

    void drop_first() {
        has_lost_records_ |= heap_.front().run->next != heap_.front().run->end;
        std::swap(heap_.front(), heap_.back());
        heap_.pop_back();
        sink_first();
    }

    /// Mends the heap after its first head has moved on.
    void sink_first() {
        const size_t size = heap_.size();
        for (size_t at = 0, child = 1; child < size; at = child, child = 2 * at + 1) {
            if (child + 1 < size && heap_[child + 1].before(heap_[child])) {
                child++;
            }
            if (heap_[at].before(heap_[child])) {
                break;
            }
            std::swap(heap_[at], heap_[child]);
        }
    }

    const Layout& layout_;
    std::vector<Head> heap_;
    SortedRecords open_;  ///< Still growing, and not yet in the heap.
    Nanoseconds open_time_ = 0;
    Nanoseconds last_added_ = 0;
    Nanoseconds oldest_ = 0;
    Nanoseconds newest_ = 0;
    Nanoseconds passed_ = 0;
    uint64_t arrivals_ = 0;
    uint64_t late_ = 0;
    bool has_lost_records_ = false;
};

}  // namespace dcprof::perf
