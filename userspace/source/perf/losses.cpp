// SPDX-License-Identifier: GPL-2.0-or-later
// From Linux 6.0 each event has an exact total of its losses, which can be read at once, so the
// samples before a gap make up for it. Older kernels tell of a gap only with the next record, so
// there the samples after it do.
#include "source/perf/losses.h"

#include <algorithm>

namespace dcprof::source::live {
namespace {

/// Losses of more than so many for each kept sample are not made up for.
constexpr uint64_t kMostLostForOne = 128;

/// Not where every occurrence is sampled, nor where a sample reads its counters.
bool may_be_weighted(const perf::Attr& attr) {
    return !attr.samples(perf::field::kRead) &&
           (attr.has(perf::flag::kFrequency) || attr.period_or_frequency > 1);
}

}  // namespace

/// Shares `lost` samples of an attr among its samples in `rounds`, which are of one ring and in
/// order of time. Returns whether it could.
bool Losses::make_up_for(uint64_t lost, const perf::EventLayout& attr, const Rounds& rounds) {
    uint64_t kept = 0;
    for (const Batch::Overflow* round : rounds) {
        kept += round->samples[attr.index];
    }
    if (!may_be_weighted(attr.attr) || lost == 0 || lost > kept * kMostLostForOne) {
        return false;
    }
    const double weight = static_cast<double>(kept + lost) / static_cast<double>(kept);
    for (const Batch::Overflow* round : rounds) {
        if (round->samples[attr.index] != 0) {
            spans_[{round->cpu, attr.index}].push_back({round->first, round->last, weight});
        }
    }
    return true;
}

double Losses::weight_of(perf::RawRecord sample, const perf::EventLayout& attr) const {
    const bool is_one_of_many =
        (sample.misc() & perf::misc::kStandsForMany) != 0 && may_be_weighted(attr.attr);
    const double weight = is_one_of_many ? Drainer::kOneIn : 1;
    if (spans_.empty()) [[likely]] {
        return weight;
    }
    const perf::Identity who = samplers_.layout().identity_of(sample);
    const auto spans = spans_.find({who.cpu, attr.index});
    if (spans == spans_.end()) {
        return weight;
    }
    const auto span = std::ranges::lower_bound(spans->second, who.time, {}, &Span::last);
    return span != spans->second.end() && span->first <= who.time ? weight * span->weight : weight;
}

void Losses::forget_until(Nanoseconds time) {
    for (auto& [key, spans] : spans_) {
        std::erase_if(spans, [&](const Span& span) { return span.last <= time; });
    }
    std::erase_if(spans_, [](const auto& entry) { return entry.second.empty(); });
}

void Losses::count_lost(uint32_t attr, uint64_t lost, Counter cause, bool is_made_up,
                        store::Log& log) {
    const uint32_t event = samplers_.layout().events()[attr].event;
    const Group& group = samplers_.group_of(attr);
    if (group.output == Group::Output::side_band) {
        log.count(Counter::side_records_lost, lost);
    }
    // Waits tells of lost switches, and keeps a wait whose sample was lost.
    if (event == perf::kNoEvent || (plan_.events()[event].off_cpu && plan_.programs() == nullptr)) {
        return;
    }
    log.count(cause, lost, event);
    if (is_made_up) {
        log.count(Counter::samples_thinned, lost);
    }
    if (plan_.needs_filter() && !group.follows_threads) {
        log.count(Counter::losses_of_anyone, lost);
    }
}

void Losses::read_losses_on(uint32_t cpu, const Rounds& rounds, store::Log& log) {
    const std::vector<perf::Totals> totals = samplers_.totals_on(cpu);
    for (const perf::EventLayout& attr : samplers_.layout().events()) {
        uint64_t& counted = counted_[{cpu, attr.index}];
        if (totals[attr.index].lost <= counted) {
            continue;
        }
        const uint64_t lost = totals[attr.index].lost - counted;
        counted += lost;
        // At high rates, some kernels also count samples as lost that had room.
        count_lost(
            attr.index, lost,
            samples_.may_have_overflowed() ? Counter::lost_ring_full : Counter::lost_by_hardware,
            make_up_for(lost, attr, rounds), log);
    }
}

void Losses::count(const Batch& batch, store::Log& log) {
    const std::vector<perf::EventLayout>& attrs = samplers_.layout().events();
    for (uint32_t attr = 0; attr < batch.dropped.size(); attr++) {
        if (batch.dropped[attr] != 0) {
            count_lost(attr, batch.dropped[attr], Counter::lost_reader_behind,
                       may_be_weighted(attrs[attr].attr), log);
        }
    }
    std::map<uint32_t, Rounds> by_cpu;
    for (const Batch::Overflow& round : batch.overflows) {
        if (plan_.abilities().lost_totals) {
            by_cpu[round.cpu].push_back(&round);
        } else if (round.lost_before != 0) {
            count_lost(round.teller, round.lost_before, Counter::lost_ring_full,
                       make_up_for(round.lost_before, attrs[round.teller], {&round}), log);
        }
    }
    for (auto& [cpu, rounds] : by_cpu) {
        if (std::ranges::any_of(rounds, &Batch::Overflow::was_full)) {
            std::erase_if(rounds, [](const Batch::Overflow* round) { return !round->was_full; });
        }
        read_losses_on(cpu, rounds, log);
    }
}

void Losses::count_rest(store::Log& log) {
    for (const uint32_t cpu :
         plan_.abilities().lost_totals ? samplers_.cpus() : std::vector<uint32_t>{}) {
        read_losses_on(cpu, {}, log);
    }
}

}  // namespace dcprof::source::live
