// SPDX-License-Identifier: GPL-2.0-or-later
// The ring, its AUX area and the queue behind it, against a simulated producer and the kernel.
#include <linux/perf_event.h>
#include <rapidcheck.h>

#include <deque>
#include <thread>

#include "../live/simulated_ring.h"
#include "perf_event/clocks.h"
#include "source/perf/drainer.h"
#include "unit.h"

namespace {

using namespace dcprof;
namespace live = source::live;
namespace wire = perf;
using test::SimulatedRing;

// Our own definitions, against the kernel's.
#ifdef PERF_ATTR_SIZE_VER7
#define SAME_PLACE(ours, theirs) \
    static_assert(offsetof(perf::MetadataPage, ours) == offsetof(perf_event_mmap_page, theirs))
SAME_PLACE(lock, lock);
SAME_PLACE(capabilities, capabilities);
SAME_PLACE(time_shift, time_shift);
SAME_PLACE(time_mult, time_mult);
SAME_PLACE(time_zero, time_zero);
SAME_PLACE(time_cycles, time_cycles);
SAME_PLACE(time_mask, time_mask);
SAME_PLACE(data_head, data_head);
SAME_PLACE(data_tail, data_tail);
SAME_PLACE(aux_head, aux_head);
SAME_PLACE(aux_tail, aux_tail);
SAME_PLACE(aux_offset, aux_offset);
SAME_PLACE(aux_size, aux_size);
#undef SAME_PLACE
#endif

std::string bytes_of_words(const std::vector<uint64_t>& words) {
    return std::string(as_text(std::as_bytes(std::span(words))));
}

/// A record of no known type whose words all tell its number.
std::string numbered_record(uint64_t number, size_t words) {
    std::vector<uint64_t> all(1 + words, number);
    all[0] = 60 | all.size() * sizeof(uint64_t) << 48;
    return bytes_of_words(all);
}

std::string sample_with_stack(uint64_t time, size_t stack_size) {
    std::vector<uint64_t> all(4 + stack_size / sizeof(uint64_t), time);
    all[0] = PERF_RECORD_SAMPLE | all.size() * sizeof(uint64_t) << 48;
    all[2] = all.back() = stack_size;
    return bytes_of_words(all);
}

wire::Layout layout_with_stacks() {
    wire::Layout layout;
    layout.add({.sample_type = wire::field::kTime | wire::field::kUserStack,
                .flags = wire::flag::kSampleIdAll},
               0);
    return layout;
}

size_t stack_size_of(const wire::Layout& layout, wire::RawRecord sample) {
    wire::SampleParts parts;
    ck_assert(wire::split_sample(layout.events().front(), sample, parts));
    return parts.stack.size();
}

std::vector<wire::RawRecord> records_in_batch(const live::Batch& batch) {
    std::vector<wire::RawRecord> records;
    for (const source::DrainQueue::Piece& piece : batch.pieces) {
        for (size_t at = 0; at < piece.records.size(); at += records.back().size()) {
            records.emplace_back(piece.records.data() + at);
        }
    }
    return records;
}

/// A step of 0 drains, and any other writes a record of so many words.
void ring_behaves_like_a_queue() {
    SimulatedRing ring(perf::page_size());
    // Also just before the positions overflow.
    ring.page().data_head = ring.page().data_tail = 8 * *rc::gen::inRange<int64_t>(-600, 600);
    auto steps = *rc::gen::container<std::vector<size_t>>(rc::gen::weightedOneOf<size_t>(
        {{1, rc::gen::just<size_t>(0)},
         {4, rc::gen::resize(rc::kNominalSize, rc::gen::inRange<size_t>(1, 512))}}));
    steps.push_back(0);
    std::string written;
    std::string read;
    size_t smallest_refused = SIZE_MAX;
    for (const size_t words : steps) {
        if (words != 0) {
            const std::string record = numbered_record(written.size(), words - 1);
            if (ring.write(as_bytes(record))) {
                written += record;
            } else {
                smallest_refused = std::min(smallest_refused, record.size());
            }
            continue;
        }
        const size_t room = ring.reader().drain([&](wire::RawRecord record) {
            read += as_text({record.begin(), record.end()});
        });
        RC_ASSERT(read == written);
        RC_ASSERT(room <= std::exchange(smallest_refused, SIZE_MAX));
    }
}

void aux_area_behaves_like_a_pipe() {
    SimulatedRing ring(perf::page_size(), perf::page_size());
    const auto sizes = *rc::gen::container<std::vector<size_t>>(
        rc::gen::resize(rc::kNominalSize, rc::gen::inRange<size_t>(1, 2 * perf::page_size())));
    uint64_t position = 0;
    for (const size_t size : sizes) {
        std::vector<std::byte> trace(size);
        for (size_t at = 0; at < size; at++) {
            trace[at] = static_cast<std::byte>((position + at) % 251);
        }
        trace.resize(ring.write_aux(trace));
        std::vector<std::byte> read;
        RC_ASSERT(ring.reader().has_aux());
        RC_ASSERT(ring.reader().drain_aux(read) == position);
        RC_ASSERT(as_text(read) == as_text(trace));
        RC_ASSERT(!ring.reader().has_aux());
        position += trace.size();
    }
}

}  // namespace

TEST(a_ring_gives_every_record_whole_and_in_order) {
    ck_assert(rc::check(ring_behaves_like_a_queue));
}

TEST(an_aux_area_gives_every_byte_with_its_position) {
    ck_assert(rc::check(aux_area_behaves_like_a_pipe));
}

TEST(a_ring_loses_nothing_to_a_producer_on_another_thread) {
    constexpr uint64_t kRecords = 20'000;
    SimulatedRing ring(256 * kKiB);
    std::thread producer([&] {
        for (uint64_t number = 0; number < kRecords; number++) {
            while (!ring.write(as_bytes(numbered_record(number, 1 + number % 23)))) {
                std::this_thread::yield();
            }
        }
    });
    uint64_t wrong = 0;
    for (uint64_t next = 0; next < kRecords; std::this_thread::yield()) {
        ring.reader().drain([&](wire::RawRecord record) {
            const std::string expected = numbered_record(next, 1 + next % 23);
            wrong += as_text({record.begin(), record.end()}) == expected ? 0 : 1;
            next++;
        });
    }
    producer.join();
    ck_assert_uint_eq(wrong, 0);
}

TEST(a_ring_takes_records_whose_size_is_no_multiple_of_eight) {
    SimulatedRing ring(perf::page_size());
    for (uint64_t round = 0; round < perf::page_size(); round++) {
        const std::string record = bytes_of_words({20ULL << 48, round, ~round}).substr(0, 20);
        ck_assert(ring.write(as_bytes(record)));
        std::string read;
        ring.reader().drain([&](wire::RawRecord raw) {
            read.append(reinterpret_cast<const char*>(raw.begin()), raw.size());
        });
        ck_assert(read == record);
    }
}

TEST(a_ring_with_an_impossible_record_is_an_error) {
    for (const uint64_t size : {0, 4, 64}) {
        SimulatedRing ring(perf::page_size());
        ring.write(as_bytes(bytes_of_words({size << 48, 0})));
        std::string message;
        try {
            ring.reader().drain([](wire::RawRecord) {});
        } catch (const Error& error) {
            message = error.what();
        }
        ck_assert(message.ends_with(fmt::format("impossible size {}", size)));
    }
}

TEST(a_full_queue_trims_stacks_then_thins_samples_and_keeps_the_rest) {
    constexpr size_t kStack = 32 * kKiB;
    constexpr uint64_t kSamples = 4000;
    const wire::Layout layout = layout_with_stacks();
    SimulatedRing ring(64 * kKiB);
    live::Drainer drainer(layout, {.queue_bytes = 4 * kMiB});
    drainer.add(ring.reader(), 0);

    std::deque<live::Batch> held;  // As by a consumer that has stalled.
    std::vector<size_t> stacks;
    uint64_t dropped = 0;
    uint64_t weight = 0;
    uint64_t others = 0;
    for (uint64_t time = 1; time <= kSamples; time++) {
        ck_assert(ring.write(as_bytes(sample_with_stack(time, kStack))));
        ck_assert(ring.write(as_bytes(numbered_record(time, 2))));
        const live::Batch& batch = held.emplace_back(drainer.take(UINT64_MAX));
        dropped += batch.dropped.empty() ? 0 : batch.dropped[0];
        for (const wire::RawRecord record : records_in_batch(batch)) {
            if (record.type() != wire::RecordType::sample) {
                others++;
                continue;
            }
            const bool stands_for_many = (record.misc() & wire::misc::kStandsForMany) != 0;
            ck_assert(stands_for_many || dropped == 0);
            weight += stands_for_many ? live::Drainer::kOneIn : 1;
            stacks.push_back(stack_size_of(layout, record));
            ck_assert(((record.misc() & wire::misc::kStackTrimmed) != 0) ==
                      (stacks.back() < kStack));
        }
    }
    ck_assert_uint_eq(others, kSamples);
    ck_assert_uint_gt(dropped, 0);
    ck_assert_uint_eq(stacks.size() + dropped, kSamples);
    ck_assert_double_eq_tol(static_cast<double>(weight), kSamples, kSamples / 10.0);
    ck_assert(std::is_sorted(stacks.rbegin(), stacks.rend()));
    ck_assert_uint_eq(stacks.front(), kStack);
    ck_assert_uint_lt(stacks.back(), kKiB);

    held.clear();
    ring.write(as_bytes(sample_with_stack(1, kStack)));
    const live::Batch after = drainer.take(UINT64_MAX);
    ck_assert_uint_eq(stack_size_of(layout, records_in_batch(after).at(0)), kStack);
}

TEST(only_a_ring_that_was_crowded_can_have_overflowed) {
    SimulatedRing ring(512 * kKiB);
    live::Drainer drainer(layout_with_stacks(), {});
    drainer.add(ring.reader(), 0);
    const std::string sample = sample_with_stack(1, 60 * kKiB);
    for (int count = 0; count < 20; count++) {
        ck_assert(ring.write(as_bytes(sample)));
        ck_assert(!drainer.may_have_overflowed());
    }
    while (ring.write(as_bytes(sample))) {
    }
    ck_assert(drainer.may_have_overflowed());
    drainer.take(UINT64_MAX);
    ck_assert(drainer.may_have_overflowed());
}

TEST(the_queue_passes_on_each_cpus_trace) {
    SimulatedRing first(perf::page_size(), perf::page_size());
    SimulatedRing second(perf::page_size(), perf::page_size());
    live::Drainer drainer(layout_with_stacks(), {});
    drainer.add(first.reader(), 3);
    drainer.add(second.reader(), 7);
    first.write_aux(as_bytes("one"));
    ck_assert_uint_eq(drainer.take(UINT64_MAX).aux.size(), 1);
    first.write_aux(as_bytes("two"));
    second.write_aux(as_bytes("other"));

    std::string seen;
    for (const live::Batch::Aux& trace : drainer.take(UINT64_MAX).aux) {
        seen += fmt::format("{}+{}:{} ", trace.cpu, trace.offset, as_text(trace.bytes));
    }
    ASSERT_TEXT(seen, "3+3:two 7+0:other ");
}

TEST(cycles_convert_by_the_metadata_pages_factors) {
    perf::MetadataPage page{.time_shift = 31, .time_mult = 1U << 30, .time_zero = -1000ULL};
    ck_assert(!perf::CycleClock::from(page));

    page.capabilities = perf::MetadataPage::kHasTimeZero;
    const auto time_of = [&](uint64_t cycles) {
        return perf::CycleClock::from(page).value_or(perf::CycleClock{}).time_of(cycles);
    };
    // At 2 GHz, and where cycles * mult is far beyond 64 bits.
    ck_assert_uint_eq(time_of(4'000'000'000'000'002), 2'000'000'000'000'001 - 1000);

    // A counter of 16 bits that has gone round since it was at 0x3fff0.
    page.capabilities |= perf::MetadataPage::kHasShortTime;
    page.time_cycles = 0x3fff0;
    page.time_mask = 0xffff;
    ck_assert_uint_eq(time_of(0x0010), 0x40010 / 2 - 1000);
}

TEST(converted_cycles_enclose_the_time_that_the_kernel_gives_a_record) {
    wire::Attr attr = perf::dummy_attr();
    attr.sample_type = wire::field::kTime;
    attr.flags |= wire::flag::kMmap | wire::flag::kSampleIdAll;
    const perf::Descriptor event(attr, {.tid = perf::Scope::kThisThread});
    std::optional<perf::Ring> ring = perf::Ring::map(event.fd(), perf::page_size());
    const std::optional<perf::CycleClock> clock = perf::CycleClock::of_this_machine();
    if (!ring || !clock) {
        fmt::print("skipped: this kernel gives no factors for its cycle counter\n");
        return;
    }
    event.enable();
    const Nanoseconds before = clock->time_of(perf::read_cycle_counter());
    const MemoryMap code(-1, 0, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS);
    const Nanoseconds after = clock->time_of(perf::read_cycle_counter());
    Nanoseconds time = 0;
    ring->drain([&](wire::RawRecord record) { time = load<uint64_t>(record.end() - sizeof time); });
    ck_assert_uint_ge(time, before);
    ck_assert_uint_le(time, after);
}
