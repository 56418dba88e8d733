// SPDX-License-Identifier: GPL-2.0-or-later
// Which samples are of a CPU that had nothing to do.
#pragma once

#include <vector>

#include "analysis/functions.h"

namespace dcprof::analysis {

class IdleSamples {
public:
    IdleSamples(const Catalog& catalog, Functions& functions)
        : catalog_(catalog), functions_(functions) {}

    /// Interrupts run on whichever task they meet, so those on the idle task are work. So is each
    /// hit of an event that does not measure the use of a CPU, such as a tracepoint.
    bool contain(EventId event, TaskId task, StackId stack);

private:
    enum class Kind : uint8_t { not_known, idle, interrupt };

    bool is_in_interrupt(StackId stack);

    const Catalog& catalog_;
    Functions& functions_;
    std::vector<Kind> by_stack_;
};

}  // namespace dcprof::analysis
