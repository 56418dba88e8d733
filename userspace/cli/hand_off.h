// SPDX-License-Identifier: GPL-2.0-or-later
// What is done with each finished file of a rotating recorder: pprof, and the user's command.
#pragma once

#include <deque>
#include <optional>

#include "base/notices.h"
#include "process/child.h"

namespace dcprof::cli {

struct HandOffPlan {
    bool pprof = false;
    std::string command;  ///< For the shell.
};

/// Works through processes, one at a time, so that neither the time nor the memory that they take
/// is the recorder's.
class HandOff {
public:
    HandOff(HandOffPlan plan, process::Signals& signals, Notices& notices)
        : plan_(std::move(plan)), signals_(signals), notices_(notices) {}

    void add(const std::string& path);
    /// Whether a step for that recording is running or still to come.
    bool is_waiting(const std::string& path) const;
    /// Starts the next step if the last has ended. Call it on SIGCHLD.
    void advance();
    /// Waits for all steps, unless a signal asks to stop.
    void finish();

    /// Of the step that runs; 0 if none does.
    int pid() const { return running_ ? running_->pid() : 0; }

private:
    struct Step {
        std::string what;  ///< For a warning.
        std::vector<std::string> command;
    };
    struct Job {
        std::string recording;
        std::deque<Step> steps;  ///< Each needs the one before it.
    };

    void end_step(bool worked);

    HandOffPlan plan_;
    process::Signals& signals_;
    Notices& notices_;
    std::deque<Job> jobs_;
    std::optional<process::Child> running_;
};

}  // namespace dcprof::cli
