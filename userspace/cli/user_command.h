// SPDX-License-Identifier: GPL-2.0-or-later
// The command that `record` or `count` runs for the user, and how it is brought to an end.
#pragma once

#include <functional>

#include "base/notices.h"
#include "process/child.h"

namespace dcprof::cli {

class UserCommand final : public process::Child {
public:
    UserCommand(const std::vector<std::string>& words, const process::Signals& signals,
                Notices& notices, bool spare_stdout = false)
        : Child(words, signals, spare_stdout),
          name_(words.front()),
          signals_(signals),
          notices_(notices) {}

    /// For a signal that asks to stop. The command gets the first as it is, and SIGTERM for the
    /// second. At the third it is left running.
    void interrupt(const process::Signal& signal);

    /// Waits for its end, and returns the exit status to pass on. If its time is up it gets
    /// SIGTERM first. `obey_signals` is called whenever one has come.
    int wait(bool time_is_up, const std::function<void()>& obey_signals);

private:
    bool wait_until(Nanoseconds deadline, const std::function<void()>& obey_signals);

    std::string name_;
    const process::Signals& signals_;
    Notices& notices_;
    int interruptions_ = 0;
    Nanoseconds last_interruption_ = 0;
};

}  // namespace dcprof::cli
