// SPDX-License-Identifier: GPL-2.0-or-later
// The resolver holds each off-CPU sample until on_switch_in() gives its end. An end at time 0 drops
// it.
#include "source/perf/waits.h"

#include "perf_event/clocks.h"
#include "process/cgroups.h"
#include "process/process_list.h"
#include "source/perf/waiting_threads.h"

namespace dcprof::source::live {

perf::RawSample Waits::sample_without_stack(const perf::Identity& who) {
    const auto [cgroup, is_new] = cgroups_.try_emplace(who.tid, 0);
    if (is_new && plan_.abilities().cgroups) {
        cgroup.value() = process::cgroup_id_of(who.tid);
    }
    return {.time = who.time,
            .cgroup_id = cgroup->second,
            .event = event(),
            .cpu = who.cpu,
            .pid = who.pid,
            .tid = who.tid,
            .end = DCPROF_END_TRIMMED};
}

void Waits::add_blocked(Nanoseconds since) {
    WaitingThreads threads(plan_.call_graph());
    for (const pid_t pid : tree_.processes()) {
        for (const pid_t tid : process::threads_of(pid)) {
            const perf::Identity who{since, static_cast<uint32_t>(pid), static_cast<uint32_t>(tid)};
            if (!filter_.is_target(who)) {
                continue;
            }
            if (perf::RawSample sample = sample_without_stack(who); threads.describe(sample)) {
                waits_[who.tid] = perf::record_clock_now();
                resolver_.on_sample(sample);
            }
        }
    }
    is_cut_ = false;
}

void Waits::cut_all(Nanoseconds time) {
    for (const auto& [tid, seen_at] : waits_) {
        resolver_.on_switch_in(tid, time < seen_at ? 0 : time);
    }
    resolver_.log().count(Counter::waits_cut, waits_.size());
    resolver_.log().add_note(
        "context switches came too fast to follow, so some blocked time is missing");
    waits_.clear();
    is_cut_ = true;
}

bool Waits::on_sample(uint32_t tid) {
    if (is_cut_) {
        resolver_.log().count(Counter::lost_ring_full, 1, event());
        return false;
    }
    waits_[tid] = 0;
    return true;
}

void Waits::on_switch(const perf::Identity& who, uint16_t misc) {
    const auto wait = waits_.find(who.tid);
    const bool is_known = wait != waits_.end() && who.time >= wait->second;
    const bool is_out = (misc & perf::misc::kSwitchOut) != 0;
    if (is_out && (misc & perf::misc::kSwitchPreempted) == 0) {
        if (!is_known && !is_cut_) {
            waits_[who.tid] = 0;
            resolver_.on_sample(sample_without_stack(who));
        }
    } else if (wait != waits_.end()) {
        // A thread that was preempted is not blocked.
        resolver_.on_switch_in(who.tid, is_known && !is_out ? who.time : 0);
        waits_.erase(wait);
    }
}

/// A thread leaves the CPU for good only after the record of its exit, so it is forgotten later.
void Waits::on_exit(uint32_t tid, Nanoseconds time) {
    exits_.emplace_back(tid, time);
    for (; exits_.front().second + kSecond < time; exits_.pop_front()) {
        const uint32_t gone = exits_.front().first;
        if (!process::is_running(static_cast<int>(gone))) {
            waits_.erase(gone);
            cgroups_.erase(gone);
        }
    }
    waits_.erase(tid);
}

}  // namespace dcprof::source::live
