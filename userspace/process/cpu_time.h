// SPDX-License-Identifier: GPL-2.0-or-later
// The CPU time that the kernel has charged to a target, against which to check what was sampled.
#pragma once

#include <map>
#include <string>

#include "process/process_list.h"

namespace dcprof::process {

class CpuTime {
public:
    /// `cgroup`, if not empty, narrows the whole system to that group.
    CpuTime(Target target, std::string cgroup)
        : target_(std::move(target)), cgroup_(std::move(cgroup)) {}

    /// A total since some moment in the past; only differences mean anything. Nothing if it cannot
    /// be read. For a command it lacks the processes that the recorder itself has waited for.
    std::optional<Nanoseconds> read();

private:
    using Processes = std::map<pid_t, ProcessStat>;

    Processes read_processes() const;
    bool goes_to_an_ancestor(pid_t ended, const Processes& alive) const;
    Nanoseconds time_of_processes();
    Nanoseconds time_of_threads();

    Target target_;
    std::string cgroup_;
    Processes last_;  ///< Or threads. So orphans stay in, and the time of those that have ended.
    Nanoseconds of_ended_ = 0;
};

}  // namespace dcprof::process
