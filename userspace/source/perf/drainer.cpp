// SPDX-License-Identifier: GPL-2.0-or-later
// What is noted of each ring, and what gives way under pressure.
#include "source/perf/drainer.h"

#include <algorithm>

namespace dcprof::source::live {
namespace {

/// What is left of a stack once the queue is half full, and three quarters.
constexpr size_t kTrimmedStack = 8 * kKiB;
constexpr size_t kBareStack = 512;
/// A mapping with the longest path. A ring with less room may have turned one away.
constexpr size_t kLargestSideRecord = 4096 + 256;
/// The largest record of any kind, after one that tells of a loss.
constexpr size_t kLargestWrite = 65 * kKiB;

/// 0 if all of it stays.
size_t trimmed_size(size_t quarters_full) {
    return quarters_full < 2 ? 0 : quarters_full < 3 ? kTrimmedStack : kBareStack;
}

}  // namespace

Drainer::Drainer(perf::Layout layout, Options options)
    : options_(std::move(options)),
      layout_(std::move(layout)),
      queue_([this] { return drain_rings(); }, options_.ready_bytes) {}

void Drainer::add(perf::Ring& ring, uint32_t cpu) {
    const auto lock = queue_.lock();
    sources_.push_back({&ring, cpu});
    queue_.watch(ring.fd());
}

void Drainer::set_layout(perf::Layout layout) {
    const auto lock = queue_.lock();
    layout_ = std::move(layout);
}

bool Drainer::drain_rings() {
    if (queue_.bytes_in_use() + aux_bytes_ >= 2 * options_.queue_bytes && !queue_.is_empty()) {
        was_crowded_ = true;
        return false;
    }
    const Nanoseconds start = monotonic_now();
    for (const Source& source : sources_) {
        drain_ring(source);
    }
    batch_.complete_until = start;
    if (options_.programs != nullptr) {
        options_.programs->trim_copies(trimmed_size(quarters_full()));
    }
    return true;
}

void Drainer::drain_ring(const Source& source) {
    round_.cpu = source.cpu;
    round_.first = round_.last = round_.lost_before = 0;
    round_.samples.assign(layout_.events().size(), 0);
    const size_t room = source.ring->drain([&](perf::RawRecord record) {
        round_.last = layout_.time_of(record);
        round_.first = round_.first != 0 ? round_.first : round_.last;
        if (record.type() == perf::RecordType::lost) [[unlikely]] {
            round_.lost_before += load<uint64_t>(record.body().data() + perf::kWord);
            round_.teller = layout_.event_of(record)->index;
            return;
        }
        const perf::EventLayout* sampled =
            record.type() == perf::RecordType::sample ? layout_.event_of(record) : nullptr;
        if (sampled != nullptr) {
            round_.samples[sampled->index]++;
            // What a group has counted must be seen, to be taken off the next sample's.
            if (options_.strangers != nullptr && sampled->event != options_.event_of_anyone &&
                !sampled->attr.samples(perf::field::kRead) &&
                options_.strangers->contain(load<uint32_t>(record.begin() + sampled->sample.tid))) {
                return;
            }
        }
        enqueue(record, sampled);
    });
    round_.was_full = room < kLargestWrite;
    was_crowded_ = was_crowded_ || round_.was_full;
    if ((round_.was_full && round_.last != 0) || round_.lost_before != 0) {
        batch_.overflows.push_back(round_);
    }
    if (room < kLargestSideRecord) {
        batch_.full_at = std::min(round_.last, batch_.full_at.value_or(round_.last));
    }
    if (source.ring->has_aux()) {
        Batch::Aux& trace = batch_.aux.emplace_back(Batch::Aux{.cpu = source.cpu});
        trace.offset = source.ring->drain_aux(trace.bytes);
        aux_bytes_ += trace.bytes.size();
    }
}

void Drainer::enqueue(perf::RawRecord record, const perf::EventLayout* sampled) {
    const size_t quarters = quarters_full();
    const bool is_thinning = quarters >= 4 && sampled != nullptr;
    if (is_thinning && random_() % kOneIn != 0) [[unlikely]] {
        const uint32_t index = sampled->index;
        batch_.dropped.resize(std::max<size_t>(batch_.dropped.size(), index + 1));
        batch_.dropped[index]++;
        return;
    }
    const size_t stack = trimmed_size(quarters);
    std::byte* copy = queue_.reserve(record.size());
    const size_t size = layout_.copy_record(record, stack != 0 ? stack : record.size(), copy);
    queue_.commit(size);
    if (is_thinning) [[unlikely]] {
        perf::set_misc(copy, perf::RawRecord(copy).misc() | perf::misc::kStandsForMany);
    }
    if (options_.inspect) {
        options_.inspect({copy, size}, round_.last);
    }
}

Batch Drainer::take(Nanoseconds since) {
    const auto lock = queue_.lock();
    if (batch_.complete_until < since) {
        drain_rings();
    }
    batch_.pieces = queue_.take();
    aux_bytes_ = 0;
    return std::exchange(batch_, {.complete_until = batch_.complete_until});
}

bool Drainer::may_have_overflowed() {
    const auto lock = queue_.lock();
    if (!was_crowded_) {
        drain_rings();
    }
    return was_crowded_;
}

}  // namespace dcprof::source::live
