// SPDX-License-Identifier: GPL-2.0-or-later
// Stops one thread of another process for a moment, in a way that it survives our death.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

#include "model/frame.h"

namespace dcprof::process {

/// From /proc/TID/status.
struct ThreadStatus {
    std::string name;
    std::string state;  ///< Such as "sleeping".
    pid_t pid = 0;
    pid_t namespace_pid = 0;
    pid_t tracer = 0;
    bool exited = false;
    bool blocked = false;  ///< In a wait that no signal ends, so it cannot stop.
    bool has_memory = false;
};

std::optional<ThreadStatus> read_thread_status(pid_t tid);

/// The registers of a stopped thread, for its tracer.
std::optional<UserState> read_registers(pid_t tid);

/// The pc and sp of a thread that waits in the kernel, without stopping it.
std::optional<UserState> read_waiting_registers(pid_t tid);

/// An address in a thread's own structure in its C library, at or a little above its pthread_t. It
/// is the thread pointer if the caller has stopped the thread. 0 if it cannot be had.
uint64_t read_thread_pointer(pid_t tid);

enum class StopResult : uint8_t { stopped, exited, refused, would_not_stop };

/// Stops the thread, calls `inspect` as its tracer, and lets it go on.
StopResult with_thread_stopped(pid_t tid, const std::function<void(const UserState&)>& inspect);

}  // namespace dcprof::process
