// SPDX-License-Identifier: GPL-2.0-or-later
// What a sample counts in an export. A report's shares go by period, and periods may differ from
// sample to sample, so by default a sample counts its period divided by the mean period.
#pragma once

#include <vector>

#include "export/settings.h"

namespace dcprof::exports {

/// Whether the samples of each of these events add up as if all had the same period.
bool weigh_the_same(const analysis::Profile& profile, const std::vector<EventId>& events);

/// The period that counts as 1, unless the measure is Measure::samples.
double unit_period(const analysis::Profile& profile, const Settings& settings);

/// For a format of whole numbers: the count of each bucket, and 0 for those of other events.
/// Rounding leaves each function's own count less than 1 from the truth.
std::vector<uint64_t> whole_counts(analysis::Profile& profile, const Settings& settings);

/// From its first sample to its last, whatever names it had and programs it ran.
struct ThreadSamples {
    const Task* task = nullptr;  ///< As it was at the last sample.
    uint64_t count = 0;          ///< In the measure of the settings.
    std::vector<const Sample*> samples;
};

/// The heaviest first. Needs Profile::Settings::keep_samples.
std::vector<ThreadSamples> samples_by_thread(const analysis::Profile& profile,
                                             const Settings& settings);

}  // namespace dcprof::exports
