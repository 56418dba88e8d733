// SPDX-License-Identifier: GPL-2.0-or-later
// Logs the waits that the module or BPF has sampled, and those that have not ended yet.
#pragma once

#include <functional>
#include <map>

#include "model/owned_trace.h"
#include "source/live_source.h"
#include "source/perf/mapped_files.h"
#include "source/perf/waiting_threads.h"
#include "source/waits/kinds.h"

namespace dcprof::source::waits {

class WaitLog {
public:
    /// Gives the generation of a thread's process, or nothing if the thread is not the target's.
    using Identify = std::function<std::optional<uint64_t>(uint32_t pid, uint32_t tid)>;

    /// The kernel has begun to fill `table`. events() are the log's last.
    WaitLog(collect::Collector& collector, const Request& request, const dcprof_waiters& table,
            Identify identify);

    bool is_target(uint32_t pid, uint32_t tid) const { return identify_(pid, tid).has_value(); }
    void on_wait(Trace trace, dcprof_wait wait);
    void on_waker(Trace trace, const dcprof_wait& wait);

    /// Logs the long waits that go on, as far as they have come.
    void pass_open();
    /// Around the end of sampling: the first looks at all that go on, and the second logs them.
    void before_stop();
    void after_stop();
    /// That look takes a while. What is sampled meanwhile is no part of the recording.
    bool is_over(Nanoseconds time) const { return time > stopped_; }

private:
    using Key = std::pair<uint64_t, uint32_t>;  ///< When a wait began, and its thread.

    /// The sample of a wait or of its waker, whichever came first.
    struct Half {
        OwnedTrace trace;
        Symbol mark;
        Nanoseconds arrived = 0;
    };

    struct Open {
        OwnedTrace trace;
        Symbol mark;
        Nanoseconds passed = 0;  ///< So much of it has been logged.
        bool has_ended = false;
        Nanoseconds last_seen = 0;  ///< Blocked, or woken and yet to run.
    };

    enum class Role : uint8_t { other, scheduler, probed };

    Role role_of(uint64_t address, Nanoseconds time);
    void trim_kernel_frames(Trace& trace);
    void log(Trace trace, uint32_t event, TimeRange time, const Symbol& mark);
    void log_pair(Trace wait, const Symbol& kind, const Trace& waker, const Symbol& who);
    std::map<uint32_t, dcprof_waiter> read_table() const;
    void find_open(Nanoseconds begun_before);
    void pass(const Key& key, Open& open, Nanoseconds until);

    collect::Collector& collector_;
    Target target_;
    CallGraph call_graph_;
    const dcprof_waiters& table_;
    Identify identify_;
    uint32_t first_event_;
    Nanoseconds started_;
    Nanoseconds stopped_ = UINT64_MAX;
    Marks marks_;
    std::shared_ptr<live::MappedFiles> files_;
    live::WaitingThreads threads_;
    std::map<Key, Half> halves_;
    std::map<Key, Open> open_;
    std::map<uint64_t, Role> roles_;  ///< By kernel address.
    bool has_seen_all_threads_ = false;
};

}  // namespace dcprof::source::waits
