// SPDX-License-Identifier: GPL-2.0-or-later
// What is done with each finished file of a rotating recorder: pprof, the user's command, and
// pushing.
#pragma once

#include <deque>
#include <optional>

#include "base/notices.h"
#include "process/child.h"

namespace dcprof::cli {

struct HandOffPlan {
    bool pprof = false;
    std::string command;  ///< For the shell.
    std::string push_to;  ///< A URL.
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
    /// For a recording that --keep is about to remove.
    void before_removing(const std::string& path);
    /// Starts the next step if the last has ended. Call it on SIGCHLD.
    void advance();
    /// Waits for all steps, unless a signal asks to stop.
    void finish();

    // Of the step and of the push that run; 0 if none does.
    int pid() const { return running_ ? running_->pid() : 0; }
    int pusher_pid() const { return pusher_ ? pusher_->pid() : 0; }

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
    void advance_push();

    HandOffPlan plan_;
    process::Signals& signals_;
    Notices& notices_;
    std::deque<Job> jobs_;
    std::optional<process::Child> running_;

    // A push takes all files that wait. It runs beside the steps, and holds up nothing.
    // It may stay for the next file; see fleet/follower.h.
    std::string spool_;
    bool is_push_due_ = false;
    bool is_ending_ = false;
    std::optional<process::Child> pusher_;
    bool has_warned_of_loss_ = false;
};

}  // namespace dcprof::cli
