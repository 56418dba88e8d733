// SPDX-License-Identifier: GPL-2.0-or-later
// Samples as CPU seconds, and as the cores that those keep busy.
#pragma once

#include <map>

#include "analysis/profile.h"

namespace dcprof::analysis {

struct CpuUse {
    double seconds = 0;
    double cores = 0;  ///< On average, over the time in which anything was recorded.
};

class CpuMeter {
public:
    explicit CpuMeter(const Profile& profile);

    /// True of a clock, and of cycles that were sampled at one frequency.
    bool can_measure(EventId event) const { return sample_lengths_.contains(event); }
    /// `step` is a bucket's, or 0 for all the selected time. No numbers unless can_measure().
    CpuUse of(EventId event, const Weight& weight, uint32_t step = 0) const;

private:
    const Profile& profile_;
    std::map<EventId, Nanoseconds> sample_lengths_;    ///< 0 where the period is the time.
    mutable std::map<uint32_t, Nanoseconds> covered_;  ///< By step.
};

}  // namespace dcprof::analysis
