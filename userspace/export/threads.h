// SPDX-License-Identifier: GPL-2.0-or-later
// The samples of each thread, for the formats that show threads side by side in time.
#pragma once

#include <vector>

#include "export/settings.h"

namespace dcprof::exports {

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
