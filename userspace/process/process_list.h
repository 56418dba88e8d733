// SPDX-License-Identifier: GPL-2.0-or-later
// Which processes and threads there are now.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace dcprof::process {

std::vector<pid_t> all_processes();
/// Empty if the process has gone.
std::vector<pid_t> threads_of(pid_t pid);

/// The fields of /proc/PID/stat from the third on. The second is a name, which may hold anything.
std::string fields_after_name(uint64_t pid);

/// Whether there is such a process, with a thread that has not exited.
bool is_running(int pid);

/// The process of which `id` is a thread or the leader. That there is none is an Error.
int process_of(int id);

}  // namespace dcprof::process
