// SPDX-License-Identifier: GPL-2.0-or-later
// A command that is forked at once but runs only when it is let go, so that counters can be set on
// it first.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "process/signals.h"

namespace dcprof::process {

class Child {
public:
    /// A command that is not found or not executable is an Error. With `spare_stdout` its standard
    /// output goes to standard error.
    Child(const std::vector<std::string>& command, const Signals& signals,
          bool spare_stdout = false);
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    /// One that was never let go ends without running. One that was is left alone.
    ~Child();

    int pid() const { return pid_; }

    /// Returns once the command has been executed. Failure to do that is an Error.
    void release();

    /// Collects the exit status if the command has ended, and says whether it has.
    bool has_ended();
    /// As a shell gives it: 128 and the number of the signal that killed it. After has_ended().
    int status() const { return status_.value_or(0); }
    /// With that of the descendants that it waited for. 0 until has_ended().
    Nanoseconds cpu_time() const { return cpu_time_; }
    /// Does nothing once it has ended.
    void send(int signal) const;

private:
    std::string name_;
    int pid_ = -1;
    Fd channel_;
    std::optional<int> status_;
    Nanoseconds cpu_time_ = 0;
};

/// Makes this process the parent of every orphan among its descendants.
void adopt_orphans();

/// Collects the children that have ended, up to the first that is one of `spared`: their Child
/// objects are to do that. Returns the CPU time of those that it collected.
Nanoseconds bury_orphans(const std::vector<int>& spared);

}  // namespace dcprof::process
