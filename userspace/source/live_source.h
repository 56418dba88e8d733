// SPDX-License-Identifier: GPL-2.0-or-later
// What the recorder asks of a back end: the module or perf events.
#pragma once

#include <string>
#include <vector>

#include "collect/collector.h"
#include "model/target.h"

namespace dcprof::source {

struct Request {
    std::vector<Event> events;
    /// The user named no event, so `timer` may stand in, with a notice, if there is no PMU.
    bool events_are_default = false;
    Event timer;
    Target target;
    std::vector<uint32_t> cpus;  ///< Sorted; empty for all. The events are then for these alone.
    CallGraph call_graph = CallGraph::none;
    uint64_t ring_bytes = 0;    ///< For each CPU; 0 leaves it to the back end.
    uint32_t stack_window = 0;  ///< Bytes of stack to copy; 0 leaves it to the back end.
    bool off_cpu = false;
};

/// Opening one makes everything ready, or throws an Error with the cause and the next step.
/// Times are those of CLOCK_MONOTONIC. The collector is called on the caller's thread only.
class LiveSource {
public:
    virtual ~LiveSource() = default;

    /// The events as they were opened. Traces refer to them by their place here.
    virtual const std::vector<Event>& events() const = 0;

    /// Begins sampling. A command is let go after this. `collector` must outlive the source.
    virtual void start(collect::Collector& collector) = 0;

    /// Waits until there is work, `wake_fd` is readable or `timeout` has passed, and then passes
    /// on what has arrived. It holds back nothing that is older than a fifth of a second.
    virtual void pump(Nanoseconds timeout, int wake_fd) = 0;

    /// Ends sampling, and passes on all that is left and the final counts.
    virtual void stop() = 0;
    /// For a source of off-CPU time: passes on the waits that have not ended, as far as they go.
    virtual void pass_open_waits() {}
};

}  // namespace dcprof::source
