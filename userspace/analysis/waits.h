// SPDX-License-Identifier: GPL-2.0-or-later
// The two sums of waits: where each thread's time went, and who waited for which lock.
#pragma once

#include "analysis/profile.h"
#include "model/wait_marks.h"

namespace dcprof::analysis {

struct ThreadLife {
    uint32_t pid = 0;
    uint32_t tid = 0;
    std::string name;
    Nanoseconds running = 0;
    std::array<Nanoseconds, kWaitWords.size()> waiting{};  ///< By WaitKind.

    Nanoseconds total() const;
};

/// For a profile of the event "wall", with its threads apart. The longest first.
std::vector<ThreadLife> thread_lives(Profile& profile);

struct LockWaits {
    /// The threads of one name, at one place in their own code.
    struct Party {
        std::string thread;
        std::vector<FunctionId> calls;  ///< The innermost few, outermost first.
        Weight weight;
    };

    std::string name;      ///< Of its variable, or empty.
    uint64_t address = 0;  ///< 0 if it has none, or a name.
    Weight weight;
    std::vector<Party> waiters;
    std::vector<Party> releasers;  ///< Of the waits that have ended.
};

/// A lock without a name or an address, as one that is waited for in epoll, is known by the place
/// that waits. The heaviest first, as are their parties.
std::vector<LockWaits> lock_waits(Profile& profile);

}  // namespace dcprof::analysis
