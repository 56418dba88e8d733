// SPDX-License-Identifier: GPL-2.0-or-later
// From Linux 6.0 each event has an exact total of its losses, which can be read at once, so the
// samples before a gap make up for it. Older kernels tell of a gap only with the next record, so
// there the samples after it do.
#include "source/perf/losses.h"

#include <algorithm>

namespace dcprof::source::live {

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
            weights_.make_up_for(lost, attr, rounds), log);
    }
}

void Losses::count(const Batch& batch, store::Log& log) {
    const std::vector<perf::EventLayout>& attrs = samplers_.layout().events();
    for (uint32_t attr = 0; attr < batch.dropped.size(); attr++) {
        if (batch.dropped[attr] != 0) {
            count_lost(attr, batch.dropped[attr], Counter::lost_reader_behind,
                       Weights::applies_to(attrs[attr].attr), log);
        }
    }
    std::map<uint32_t, Rounds> by_cpu;
    for (const Batch::Overflow& round : batch.overflows) {
        if (plan_.abilities().lost_totals) {
            by_cpu[round.cpu].push_back(&round);
        } else if (round.lost_before != 0) {
            count_lost(round.teller, round.lost_before, Counter::lost_ring_full,
                       weights_.make_up_for(round.lost_before, attrs[round.teller], {&round}), log);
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
