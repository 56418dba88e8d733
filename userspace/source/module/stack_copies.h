// SPDX-License-Identifier: GPL-2.0-or-later
// Goes on with a walk that the module has handed over, with a copy of the stack.
#pragma once

#include "collect/collector.h"
#include "model/trace.h"
#include "process/address_space.h"

namespace dcprof::source {

class StackCopies {
public:
    /// Replaces the trace's user frames, of which there is at least one, with all that can be
    /// found. They last until the next call.
    void finish_walk(const dcprof_stack& stack, collect::Collector& collector, Trace& trace);

private:
    process::AddressSpace space_;
    std::vector<Frame> frames_;
};

}  // namespace dcprof::source
