// SPDX-License-Identifier: GPL-2.0-or-later
// The stacks of threads that are blocked just now. The kernel samples a wait only when it ends.
#pragma once

#include <set>

#include "model/owned_trace.h"
#include "source/perf/mapped_files.h"
#include "source/perf/waiting_threads.h"

namespace dcprof::source::waits {

/// It reads a process's mappings once, so make one for each look at the threads.
class BlockedStacks final : private perf::Resolver {
public:
    /// `files` must give other keys than the back end does.
    BlockedStacks(collect::Collector& collector, live::MappedFiles& files,
                  live::WaitingThreads& threads)
        : Resolver(collector), files_(files), threads_(threads) {}
    ~BlockedStacks() override;

    /// Nothing if the thread is not blocked. Of `who`, the ids and the generation are used.
    std::optional<OwnedTrace> of(const ThreadState& who);
    /// The same without frames, for any thread.
    OwnedTrace without_stack(const ThreadState& who);

private:
    Trace trace_of(const ThreadState& who);
    void add_interpreted_frames(Trace& trace);

    live::MappedFiles& files_;
    live::WaitingThreads& threads_;
    std::set<uint32_t> scanned_;
    ThreadState state_;
    std::vector<Frame> merged_;
};

}  // namespace dcprof::source::waits
