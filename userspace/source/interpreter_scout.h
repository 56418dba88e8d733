// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the interpreters of processes on a thread of its own. A sample that is taken before the
// kernel has the layout can never be named, and the recorder's thread may be busy for longer than a
// script runs.
#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "collect/process_runtimes.h"

namespace dcprof::source {

class InterpreterScout {
public:
    /// Is called on its thread, for a process that has a runtime. False: look again a little later.
    using Found = std::function<bool(std::unique_ptr<collect::ProcessRuntimes> process)>;

    explicit InterpreterScout(Found found) : found_(std::move(found)) {}

    /// Whether a file or a program is called as an interpreter is.
    static bool is_promising(std::string_view name);
    /// The runtimes that the process has now.
    static std::unique_ptr<collect::ProcessRuntimes> search(uint32_t pid);
    /// On any thread.
    void look_at(uint32_t pid);

private:
    struct Look {
        uint32_t pid = 0;
        Nanoseconds delay = 0;  ///< That before this one.
    };

    void run(const std::stop_token& stop);

    Found found_;
    std::mutex mutex_;
    std::condition_variable_any changed_;
    std::multimap<Nanoseconds, Look> looks_;  ///< By when each is due.
    std::jthread thread_;
};

}  // namespace dcprof::source
