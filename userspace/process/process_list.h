// SPDX-License-Identifier: GPL-2.0-or-later
// Which processes and threads there are now.
#pragma once

#include <sys/types.h>

#include <vector>

namespace dcprof::process {

std::vector<pid_t> all_processes();
/// Empty if the process has gone.
std::vector<pid_t> threads_of(pid_t pid);

}  // namespace dcprof::process
