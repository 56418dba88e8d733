// SPDX-License-Identifier: GPL-2.0-or-later
// Which events tell time, and over how long their samples were taken.
#include "analysis/cpu_use.h"

#include <cmath>

namespace dcprof::analysis {

CpuMeter::CpuMeter(const Profile& profile) : profile_(profile) {
    const Catalog& catalog = profile.catalog();
    for (const EventId id : profile.events()) {
        const Event& event = catalog[id];
        bool has_one_rate = event.frequency > 0 && catalog.total(Counter::samples_thinned) == 0;
        for (size_t index = 0; index < catalog.events().size(); ++index) {
            const auto other = static_cast<EventId>(index);
            has_one_rate = has_one_rate && (profile.merged(other) != id ||
                                            catalog[other].frequency == event.frequency);
        }
        if (event.counts_nanoseconds() && !event.off_cpu) {
            sample_lengths_[id] = 0;
        } else if (has_one_rate && matches_event("*cycles*", event)) {
            sample_lengths_[id] = kSecond / event.frequency;
        }
    }
}

CpuUse CpuMeter::of(EventId event, const Weight& weight, uint32_t step) const {
    if (!can_measure(event)) {
        return {NAN, NAN};
    }
    const auto [covered, is_new] = covered_.try_emplace(step);
    if (is_new) {
        Filter times{.elapsed = profile_.filter().elapsed,
                     .wall_clock = profile_.filter().wall_clock};
        if (const Nanoseconds length = profile_.settings().step; step != 0) {
            times.wall_clock = {std::max(times.wall_clock.begin, step * length),
                                std::min(times.wall_clock.end, (step + 1) * length)};
        }
        covered->second = profile_.timeline().span(times).covered;
    }
    const Nanoseconds length = sample_lengths_.at(event);
    const auto used = static_cast<double>(length == 0 ? weight.period : weight.samples * length);
    return {used / kSecond, used / static_cast<double>(covered->second)};
}

}  // namespace dcprof::analysis
