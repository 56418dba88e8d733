// SPDX-License-Identifier: GPL-2.0-or-later
// Which processes and threads there are now.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "model/target.h"

namespace dcprof::process {

std::vector<pid_t> all_processes();
/// Empty if the process has gone.
std::vector<pid_t> threads_of(pid_t pid);
/// Those of all these processes, sorted.
std::vector<pid_t> threads_of(const std::vector<pid_t>& pids);
/// Those of all its threads.
std::vector<pid_t> children_of(pid_t pid);

/// From /proc/PID/stat.
struct ProcessStat {
    pid_t parent = 0;
    uint64_t start_ticks = 0;  ///< Tells apart processes that had the same pid.
    Nanoseconds cpu_time = 0;  ///< With that of the children that it has waited for.
    bool has_live_thread = false;
    /// Where the kernel has loaded the program's text, whatever is mapped there now.
    uint64_t text_start = 0;
    uint64_t text_end = 0;
};

std::optional<ProcessStat> read_stat(pid_t pid);
std::optional<uint32_t> effective_user(pid_t pid);
/// The first 256 bytes of a thread's command line, with spaces between the words. Empty if it has
/// gone, or has another name by now, as after an exec.
std::string arguments_of(pid_t tid, std::string_view name);
/// Those whose effective user it is, without the caller.
std::vector<pid_t> processes_of_user(uint32_t uid);

/// Whether there is such a process, with a thread that has not exited.
bool is_running(int pid);
/// Whether all the processes or threads that a target names have exited. Other kinds never end.
bool has_ended(const Target& target);

/// The process of which `id` is a thread or the leader. That there is none is an Error.
int process_of(int id);

}  // namespace dcprof::process
