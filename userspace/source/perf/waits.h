// SPDX-License-Identifier: GPL-2.0-or-later
// Makes sure that each wait has one beginning and one end.
//
// A wait is an off-CPU sample, a record of the switch out, and later one of the switch in. The
// switches have rings of their own, which large samples cannot fill. So where a sample is lost the
// wait still has its length, and only lacks a stack.
#pragma once

#include <tsl/robin_map.h>

#include <deque>

#include "source/perf/plan.h"
#include "source/perf/sample_filter.h"

namespace dcprof::source::live {

class Waits {
public:
    Waits(const Plan& plan, const ProcessTree& tree, SampleFilter& filter, perf::Resolver& resolver)
        : plan_(plan), tree_(tree), filter_(filter), resolver_(resolver) {}

    /// The off-CPU event.
    uint32_t event() const { return plan_.events().size() - 1; }

    /// Begins a wait at `since` for each of the target's threads that is blocked now. The records
    /// from that time on are yet to come.
    void add_blocked(Nanoseconds since);
    /// Switches after this time may be missing. All waits end there, until add_blocked().
    void cut_all(Nanoseconds time);
    bool is_cut() const { return is_cut_; }

    /// Returns whether the sample is to be passed on.
    bool on_sample(uint32_t tid);
    void on_switch(const perf::Identity& who, uint16_t misc);
    void on_exit(uint32_t tid, Nanoseconds time);

private:
    perf::RawSample sample_without_stack(const perf::Identity& who);

    const Plan& plan_;
    const ProcessTree& tree_;
    SampleFilter& filter_;
    perf::Resolver& resolver_;
    /// By tid: when the wait was found in /proc, or else 0. A record from before then shows that it
    /// is not the wait which the thread was in at the start.
    tsl::robin_map<uint32_t, Nanoseconds, MixedHash> waits_;
    /// By tid. Samples are lost when there are very many, too many to ask /proc for each.
    tsl::robin_map<uint32_t, uint64_t, MixedHash> cgroups_;
    std::deque<std::pair<uint32_t, Nanoseconds>> exits_;
    bool is_cut_ = false;
};

}  // namespace dcprof::source::live
