// SPDX-License-Identifier: GPL-2.0-or-later
// Putting perf's records in order of time.
#include "perf_event/time_order.h"

#include <rapidcheck.h>

#include <algorithm>
#include <numeric>

#include "unit.h"

namespace {

namespace perf = dcprof::perf;
using dcprof::Nanoseconds;

/// Samples that carry their number of arrival as their address.
class OrderedStream {
public:
    OrderedStream() {
        layout.add({.sample_type = perf::field::kIp | perf::field::kTime,
                    .flags = perf::flag::kSampleIdAll},
                   0);
    }

    /// The records lie one after another, in a block that only the time order holds.
    std::weak_ptr<const void> add(const std::vector<Nanoseconds>& times) {
        const auto block = std::make_shared<std::vector<Wire>>();
        for (const Nanoseconds time : times) {
            block->push_back({.number = added_.size(), .time = time});
            added_.push_back(time);
        }
        for (const Wire& wire : *block) {
            order.add(perf::RawRecord(reinterpret_cast<const std::byte*>(&wire)), block);
        }
        return block;
    }

    void flush(Nanoseconds limit) {
        order.flush(limit, [&](perf::RawRecord record) {
            taken.push_back(dcprof::load<Wire>(record.begin()).number);
        });
    }

    /// The numbers of all that was added, by a plain sort.
    std::vector<uint64_t> sorted() const {
        std::vector<uint64_t> numbers(added_.size());
        std::iota(numbers.begin(), numbers.end(), 0);
        std::stable_sort(numbers.begin(), numbers.end(),
                         [&](uint64_t a, uint64_t b) { return added_[a] < added_[b]; });
        return numbers;
    }

    perf::Layout layout;
    perf::TimeOrder order{layout};
    std::vector<uint64_t> taken;

private:
    struct Wire {
        perf::RecordType type = perf::RecordType::sample;
        uint16_t misc = 0;
        uint16_t size = sizeof(Wire);
        uint64_t number = 0;
        Nanoseconds time = 0;
    };

    std::vector<Nanoseconds> added_;
};

using TimesInBlocks = std::vector<std::vector<Nanoseconds>>;

/// From a narrow range, so that many are equal.
TimesInBlocks any_times_between(Nanoseconds low, Nanoseconds high) {
    using namespace rc::gen;
    return *scale(0.25, container<TimesInBlocks>(
                            container<std::vector<Nanoseconds>>(resize(100, inRange(low, high)))));
}

}  // namespace

TEST(records_come_out_as_a_stable_sort_would_give_them) {
    ck_assert(rc::check([] {
        OrderedStream stream;
        std::vector<std::weak_ptr<const void>> blocks;
        for (const auto& times : any_times_between(0, 50)) {
            blocks.push_back(stream.add(times));
        }
        stream.flush(*rc::gen::inRange<Nanoseconds>(0, 50));
        stream.flush(perf::TimeOrder::kEverything);
        RC_ASSERT(stream.taken == stream.sorted());
        RC_ASSERT(stream.order.late() == 0U);
        RC_ASSERT(std::all_of(blocks.begin(), blocks.end(),
                              [](const auto& block) { return block.expired(); }));
    }));
}

TEST(flushing_by_rounds_keeps_the_order_when_records_are_a_round_late) {
    ck_assert(rc::check([] {
        OrderedStream stream;
        Nanoseconds flushed = 0;
        Nanoseconds last_round = 0;
        for (int rounds = *rc::gen::inRange(1, 8); rounds > 0; rounds--) {
            for (const auto& times : any_times_between(flushed + 1, last_round + 30)) {
                stream.add(times);
            }
            flushed = std::exchange(last_round, stream.order.newest());
            stream.flush(flushed);
        }
        stream.flush(perf::TimeOrder::kEverything);
        RC_ASSERT(stream.taken == stream.sorted());
    }));
}

TEST(a_record_that_comes_too_late_is_passed_on_and_counted) {
    OrderedStream stream;
    const auto block = stream.add({10, 30});
    stream.flush(20);
    ck_assert(!block.expired());
    stream.add({0, 5});
    stream.flush(perf::TimeOrder::kEverything);
    ck_assert((stream.taken == std::vector<uint64_t>{0, 2, 3, 1}));
    ck_assert_uint_eq(stream.order.late(), 1);
    ck_assert_uint_eq(stream.order.oldest(), 10);
}
