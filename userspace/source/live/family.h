// SPDX-License-Identifier: GPL-2.0-or-later
// Which processes belong to the target: it, and all that descend from it while it is recorded.
#pragma once

#include <sys/types.h>

#include <vector>

#include "base/units.h"
#include "model/target.h"

namespace dcprof::source::live {

class Family {
public:
    explicit Family(const Target& target);

    bool contains(uint32_t pid) const {
        return is_everyone_ || (pid < members_.size() && members_[pid]);
    }

    /// Forks must come in order of time. A member stays one until its pid is given out again, so
    /// it does not matter who adopts it, nor that it is sampled after its exit record.
    void on_fork(uint32_t pid, uint32_t parent_pid);

    /// Asks /proc for the members whose forks were not seen.
    void catch_up();

    /// The members that exist just now.
    std::vector<pid_t> processes() const;
    std::vector<pid_t> threads() const;

private:
    void set(uint32_t pid, bool is_member);

    bool is_everyone_;
    bool adopts_orphans_;
    uint64_t start_ticks_;
    std::vector<bool> members_;  ///< By pid.
};

}  // namespace dcprof::source::live
