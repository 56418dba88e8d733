// SPDX-License-Identifier: GPL-2.0-or-later
// Follows forks, and reads /proc where they were missed.
#include "source/perf/process_tree.h"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "perf_event/descriptor.h"
#include "process/process_list.h"
#include "process/remote_thread.h"
#include "source/perf/refusals.h"

namespace dcprof::source::live {

ProcessTree::ProcessTree(const Target& target, bool sees_everyone)
    : target_(target),
      is_everyone_(target.kind == Target::Kind::system ||
                   (target.kind == Target::Kind::user && sees_everyone)) {
    for (const pid_t id : target.ids) {
        set(target.kind == Target::Kind::threads ? process::process_of(id) : id, State::member);
    }
    // A command has yet to start anything.
    if (target.kind != Target::Kind::command) {
        catch_up();
    }
}

void ProcessTree::set(uint32_t pid, State state) {
    if (pid >= states_.size()) {
        states_.resize(pid + 1);
    }
    states_[pid] = state;
}

void ProcessTree::on_fork(uint32_t pid, uint32_t parent_pid) {
    constexpr uint32_t kHighestPid = 4 << 20;
    if (!is_everyone_ && pid != parent_pid && pid <= kHighestPid) {
        const bool joins = contains(parent_pid) && target_.kind != Target::Kind::threads;
        set(pid, joins ? State::member : State::stranger);
    }
}

/// The recorder may itself descend from the target, and is left out with all that it starts.
std::vector<pid_t> ProcessTree::unseen_descendants() const {
    std::multimap<pid_t, pid_t> children;
    std::vector<pid_t> parents;
    std::vector<pid_t> found;
    const pid_t recorder = ::getpid();
    for (const pid_t pid : process::all_processes()) {
        if (contains(pid)) {
            parents.push_back(pid);
        } else if (const auto stat = process::read_stat(pid); stat && pid != recorder) {
            // The recorder adopts a command's orphans. Its helpers were seen to be its own.
            if (stat->parent != recorder || state_of(pid) == State::unknown) {
                children.emplace(stat->parent, pid);
            }
        }
    }
    if (target_.kind == Target::Kind::command) {
        parents.push_back(recorder);
    }
    for (size_t next = 0; next < parents.size(); next++) {
        const auto [first, last] = children.equal_range(parents[next]);
        for (auto child = first; child != last; ++child) {
            parents.push_back(child->second);
            found.push_back(child->second);
        }
    }
    return found;
}

std::vector<pid_t> ProcessTree::catch_up() {
    if (is_everyone_ || target_.kind == Target::Kind::threads) {
        return {};
    }
    std::vector<pid_t> found = target_.kind == Target::Kind::user
                                   ? process::processes_of_user(target_.uid)
                                   : unseen_descendants();
    std::erase_if(found, [&](pid_t pid) { return contains(pid); });
    for (const pid_t pid : found) {
        set(pid, State::member);
    }
    return found;
}

std::vector<pid_t> ProcessTree::processes() const {
    std::vector<pid_t> pids = process::all_processes();
    std::erase_if(pids, [&](pid_t pid) { return !contains(pid); });
    return pids;
}

std::vector<pid_t> ProcessTree::keep_permitted(std::vector<pid_t> threads, Notices& notices) {
    std::erase_if(threads, [&](pid_t tid) {
        if (perf::Descriptor(perf::dummy_attr(), {.tid = tid}) ||
            (errno != EACCES && errno != EPERM)) {
            return false;
        }
        const auto status = process::read_thread_status(tid);
        if (status &&
            std::ranges::count(target_.ids, status->pid) + std::ranges::count(target_.ids, tid) !=
                0) {
            return false;
        }
        if (target_.kind == Target::Kind::user && target_.uid != ::geteuid()) {
            fail("cannot watch the processes of user {}: {}", target_.uid, how_to_allow(0));
        }
        if (status && forbidden_.insert(status->pid).second) {
            notices.warning(fmt::format(
                "{} (process {}) is left out: it is another user's, or may not be traced; use sudo",
                status->name, status->pid));
        }
        return true;
    });
    return threads;
}

}  // namespace dcprof::source::live
