// SPDX-License-Identifier: GPL-2.0-or-later
// The catalog and samples of an archive: those of a profile, without what should stay on the
// machine.
#pragma once

#include <vector>

#include "export/settings.h"

namespace dcprof::exports {

struct RedactedProfile {
    Catalog catalog;
    // The ids in `catalog`, by those in the profile's.
    std::vector<EventId> events;
    std::vector<TaskId> tasks;
    std::vector<StackId> stacks;

    /// A sample of the profile, as it refers to `catalog`.
    Sample translated(Sample sample) const {
        sample.event = events[index_of(sample.event)];
        sample.task = tasks[index_of(sample.task)];
        sample.stack = stacks[index_of(sample.stack)];
        return sample;
    }
};

RedactedProfile redact(const analysis::Profile& profile, Disclosure disclosure);

}  // namespace dcprof::exports
