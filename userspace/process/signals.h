// SPDX-License-Identifier: GPL-2.0-or-later
// Takes the signals that steer a recorder through a descriptor, so that its loop can poll for them.
#pragma once

#include <csignal>
#include <optional>
#include <vector>

#include "base/file.h"

namespace dcprof::process {

struct Signal {
    int number = 0;
    /// The terminal sent it to the whole foreground group, so a command has had it too.
    bool from_terminal = false;

    bool asks_to_stop() const {
        return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
    }
};

/// Make it before any thread. While it lives, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2
/// and SIGCHLD arrive here, and a write fails where it would raise SIGPIPE or SIGXFSZ.
class Signals {
public:
    Signals();
    Signals(const Signals&) = delete;
    Signals& operator=(const Signals&) = delete;
    ~Signals();

    int fd() const { return fd_.get(); }
    /// Does not wait.
    std::optional<Signal> next();
    /// Returns when next() has something, or after that many milliseconds; -1 is for ever.
    void wait(int timeout) const;

    /// Whether the process was started with the signal ignored. Only for those that ask to stop.
    static bool was_ignored(int number);
    /// Puts back the mask and the actions that the process had. Safe between fork and exec.
    void restore() const;

private:
    struct Action {
        int number;
        struct sigaction before;
    };

    sigset_t mask_before_{};
    std::vector<Action> actions_;
    Fd fd_;
};

}  // namespace dcprof::process
