// SPDX-License-Identifier: GPL-2.0-or-later
// Lets the process that pushes for a recorder stay for the next file. Starting, loading libcurl and
// opening debug information take longer than pushing a minute's samples.
//
// The recorder sends SIGCONT for each file, and SIGTERM at its end. A SIGCONT that comes before the
// constructor is ignored, which is right: the folder is read after that.
#pragma once

#include <csignal>
#include <set>
#include <string>

#include "base/units.h"

namespace dcprof::fleet {

class Follower {
public:
    /// Make it before any thread. `recorder` is the parent process.
    Follower(int recorder, const std::string& folder);

    /// Returns true once there is another file, and false if this process is to end.
    bool wait();

private:
    bool may_stay() const;

    int recorder_;
    sigset_t signals_{};
    Nanoseconds started_;
    std::set<dev_t> own_devices_;  ///< Of the program and the folder.
};

}  // namespace dcprof::fleet
