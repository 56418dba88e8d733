// SPDX-License-Identifier: GPL-2.0-or-later
// They come from /proc, and are resolved as perf's samples are.
#include "source/waits/blocked_stacks.h"

#include "source/perf/process_scan.h"

namespace dcprof::source::waits {

BlockedStacks::~BlockedStacks() {
    files_.release_idle(UINT64_MAX, collector());
}

Trace BlockedStacks::trace_of(const ThreadState& who) {
    if (scanned_.insert(who.pid).second) {
        live::ProcessScan({static_cast<pid_t>(who.pid)}, files_).pass_on(files_, *this);
    }
    const perf::Thread& thread = processes().thread(who.pid, who.tid);
    state_ = who;
    state_.cgroup_id = process::cgroup_id_of(who.tid);
    state_.executable = thread.process->executable;
    state_.name = thread.name;
    return {.end = DCPROF_END_TIME, .thread = &state_};
}

OwnedTrace BlockedStacks::without_stack(const ThreadState& who) {
    return OwnedTrace(trace_of(who));
}

std::optional<OwnedTrace> BlockedStacks::of(const ThreadState& who) {
    perf::RawSample sample{.pid = who.pid, .tid = who.tid};
    if (!threads_.describe(sample)) {
        return std::nullopt;
    }
    Trace trace = trace_of(who);
    resolve(sample, *processes().thread(who.pid, who.tid).process, trace);
    return keep(trace);
}

}  // namespace dcprof::source::waits
