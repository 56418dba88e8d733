// SPDX-License-Identifier: GPL-2.0-or-later
// Which processes belong to the target. Their mappings are followed, and their threads sampled.
#pragma once

#include <sys/types.h>

#include <set>
#include <vector>

#include "base/notices.h"
#include "model/target.h"

namespace dcprof::source::live {

class ProcessTree {
public:
    /// With `sees_everyone`, records come from all processes. Any of them may then become a user's,
    /// so for such a target all are members, and SampleFilter tells them apart.
    ProcessTree(const Target& target, bool sees_everyone);

    bool contains(uint32_t pid) const {
        return is_everyone_ || (pid < states_.size() && states_[pid] == State::member);
    }

    /// Forks must come in order of time. A member stays one until its pid is given out again, so
    /// it does not matter who adopts it, nor that it is sampled after its exit record.
    void on_fork(uint32_t pid, uint32_t parent_pid);
    /// Asks /proc for the members whose forks were not seen, and returns them.
    std::vector<pid_t> catch_up();

    /// The members that exist just now.
    std::vector<pid_t> processes() const;
    /// Without those that this user may not watch, of which it warns once for each process. One
    /// that the target names is left in, so that opening it tells why.
    std::vector<pid_t> keep_permitted(std::vector<pid_t> threads, Notices& notices);

private:
    enum class State : uint8_t { unknown, member, stranger };

    State state_of(uint32_t pid) const {
        return pid < states_.size() ? states_[pid] : State::unknown;
    }
    void set(uint32_t pid, State state);
    std::vector<pid_t> unseen_descendants() const;

    Target target_;
    bool is_everyone_;
    std::vector<State> states_;  ///< By pid.
    std::set<pid_t> forbidden_;  ///< Processes.
};

}  // namespace dcprof::source::live
