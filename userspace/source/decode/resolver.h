// SPDX-License-Identifier: GPL-2.0-or-later
// Makes traces of perf's samples, which have bare addresses. Other records, in order of time, tell
// what was mapped where, and when a thread that blocked ran again.
#pragma once

#include <unordered_map>

#include "collect/collector.h"
#include "model/owned_trace.h"
#include "source/decode/process_table.h"

namespace dcprof::perf {

enum class CpuMode : uint8_t { user, kernel, guest };

/// Its views last until the call that it is passed to returns.
struct RawSample {
    Nanoseconds time = 0;
    uint64_t period = 0;
    uint64_t cgroup_id = 0;
    uint32_t event = 0;  ///< Its place among the log's events.
    uint32_t cpu = 0;
    uint32_t pid = 0;
    uint32_t tid = 0;
    CpuMode mode = CpuMode::user;
    /// Why the chains end. Ignored when `user_state` is there to unwind.
    StackEnd end = DCPROF_END_NOT_WALKED;

    // Both innermost first, without perf's context markers.
    std::span<const uint64_t> kernel_chain;
    std::span<const uint64_t> user_chain;
    const UserState* user_state = nullptr;  ///< In place of `user_chain`.
    std::span<const GroupValue> group;
    Bytes raw;
};

class Resolver {
public:
    explicit Resolver(collect::Collector& collector) : collector_(collector) {}
    virtual ~Resolver() = default;

    collect::Collector& collector() { return collector_; }
    store::Log& log() { return collector_.log(); }
    ProcessTable& processes() { return processes_; }

    /// A sample of an off-CPU event is held until its thread runs again.
    virtual void on_sample(const RawSample& sample);
    void on_exit(const TaskRecord& record);
    /// A time of 0 drops the wait.
    void on_switch_in(uint32_t tid, Nanoseconds time);
    /// Passes on the waits that have not ended, up to a time; with 0, up to the last sample.
    void pass_open_waits(Nanoseconds until);

protected:
    /// Sets the trace's user frames, which last until the next call, and its end.
    /// `in_system_call` may be a guess, as the code is looked at too.
    virtual void resolve_user(const RawSample& sample, const process::AddressSpace& space,
                              bool in_system_call, Trace& trace);

    void resolve(const RawSample& sample, Process& process, Trace& trace);
    /// Gets the trace of each sample of an off-CPU event.
    virtual void on_wait(const RawSample& sample, const Thread& thread, Trace& trace);
    /// Opens its files too, which may be out of reach by the time it is logged.
    OwnedTrace keep(const Trace& trace);

private:
    unsigned back_to_system_call(uint64_t pc, const UserState* state,
                                 const process::AddressSpace& space);
    void pass_wait(Trace& wait, Nanoseconds until);

    collect::Collector& collector_;
    ProcessTable processes_;
    std::unordered_map<uint32_t, OwnedTrace> waits_;  ///< By tid.
    Nanoseconds last_time_ = 0;
    // Kept from sample to sample, so that none needs an allocation.
    std::vector<Frame> frames_;
    std::vector<Attachment> attachments_;
};

}  // namespace dcprof::perf
