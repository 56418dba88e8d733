// SPDX-License-Identifier: GPL-2.0-or-later
// The spans of time in which samples weigh more.
#include "source/perf/weights.h"

#include <algorithm>

namespace dcprof::source::live {

bool Weights::applies_to(const perf::Attr& attr) {
    return !attr.samples(perf::field::kRead) &&
           (attr.has(perf::flag::kFrequency) || attr.period_or_frequency > 1);
}

bool Weights::make_up_for(uint64_t lost, const perf::EventLayout& attr,
                          const std::vector<const Batch::Overflow*>& rounds) {
    uint64_t kept = 0;
    for (const Batch::Overflow* round : rounds) {
        kept += round->samples[attr.index];
    }
    if (!applies_to(attr.attr) || lost == 0 || lost > kept * kMostForOne) {
        return false;
    }
    const double weight = static_cast<double>(kept + lost) / static_cast<double>(kept);
    for (const Batch::Overflow* round : rounds) {
        if (round->samples[attr.index] != 0) {
            spans_[{attr.index, round->cpu}].push_back({round->first, round->last, weight});
        }
    }
    return true;
}

double Weights::of(uint32_t attr, uint32_t cpu, Nanoseconds time) const {
    const auto spans = spans_.find({attr, cpu});
    if (spans == spans_.end()) {
        return 1;
    }
    const auto span = std::ranges::lower_bound(spans->second, time, {}, &Span::last);
    return span != spans->second.end() && span->first <= time ? span->weight : 1;
}

void Weights::forget_until(Nanoseconds time) {
    for (auto& [key, spans] : spans_) {
        std::erase_if(spans, [&](const Span& span) { return span.last <= time; });
    }
    std::erase_if(spans_, [](const auto& entry) { return entry.second.empty(); });
}

}  // namespace dcprof::source::live
