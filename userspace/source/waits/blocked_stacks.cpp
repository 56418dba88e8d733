// SPDX-License-Identifier: GPL-2.0-or-later
// They come from /proc, and are resolved as perf's samples are.
#include "source/waits/blocked_stacks.h"

#include "perf_event/clocks.h"
#include "process/remote_thread.h"
#include "runtime/interpreter.h"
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
    add_interpreted_frames(trace);
    return keep(trace);
}

/// They hold still for as long as the thread is blocked, so the tool can walk them.
void BlockedStacks::add_interpreted_frames(Trace& trace) {
    constexpr size_t kMostFrames = 4096;
    Trace seen = trace;
    seen.time = perf::record_clock_now();
    collector().runtimes().watch(seen);
    collect::ProcessRuntimes& process = collector().runtimes().of(*trace.thread);
    runtime::Interpreter* interpreter = process.interpreter();
    if (interpreter == nullptr || trace.end == DCPROF_END_NOT_WALKED) {
        return;
    }
    const auto tid = static_cast<pid_t>(trace.thread->tid);
    process::RemoteMemory memory(tid);
    std::vector<dcprof_list_frame> frames;
    if (const auto list =
            runtime::walk_list(interpreter->layout(), memory, process::read_thread_pointer(tid),
                               trace.thread->tid == trace.thread->pid, kMostFrames, frames)) {
        trace.end =
            interpreter->merge(*list, {trace.user, {}, trace.end}, process.functions(), merged_);
        trace.user = merged_;
    }
}

}  // namespace dcprof::source::waits
