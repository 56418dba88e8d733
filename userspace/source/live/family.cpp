// SPDX-License-Identifier: GPL-2.0-or-later
// Follows forks, and reads /proc where they were missed.
#include "source/live/family.h"

#include <fmt/format.h>
#include <unistd.h>

#include <ctime>

#include "base/file.h"
#include "base/text.h"
#include "process/process_list.h"

namespace dcprof::source::live {
namespace {

/// In the unit of a process's start time.
uint64_t ticks_since_boot() {
    timespec now{};
    ::clock_gettime(CLOCK_BOOTTIME, &now);
    const auto rate = static_cast<uint64_t>(::sysconf(_SC_CLK_TCK));
    return now.tv_sec * rate + now.tv_nsec * rate / kSecond;
}

}  // namespace

Family::Family(const Target& target)
    : is_everyone_(target.kind == Target::Kind::system),
      adopts_orphans_(target.kind == Target::Kind::command),
      start_ticks_(ticks_since_boot()) {
    if (!is_everyone_) {
        set(target.ids.front(), true);
    }
}

void Family::set(uint32_t pid, bool is_member) {
    if (pid >= members_.size() && is_member) {
        members_.resize(pid + 1);
    }
    if (pid < members_.size()) {
        members_[pid] = is_member;
    }
}

void Family::on_fork(uint32_t pid, uint32_t parent_pid) {
    if (!is_everyone_ && pid != parent_pid && pid <= INT32_MAX) {
        set(pid, contains(parent_pid));
    }
}

void Family::catch_up() {
    // The fields of /proc/PID/stat, counted from the one after the name.
    constexpr size_t kParent = 1;
    constexpr size_t kStartTime = 19;
    std::vector<std::pair<uint32_t, uint32_t>> newcomers;
    for (const pid_t pid : is_everyone_ ? std::vector<pid_t>{} : process::all_processes()) {
        const std::string line = read_text_file(fmt::format("/proc/{}/stat", pid)).value_or("");
        const auto fields = split(std::string_view(line).substr(line.rfind(')') + 1), ' ');
        if (fields.size() > kStartTime && parse_unsigned(fields[kStartTime]) >= start_ticks_) {
            newcomers.emplace_back(pid, parse_unsigned(fields[kParent]).value_or(0));
        }
    }
    const auto recorder = static_cast<uint32_t>(::getpid());
    for (bool grew = true; std::exchange(grew, false);) {
        for (const auto& [pid, parent] : newcomers) {
            if (!contains(pid) && (contains(parent) || (adopts_orphans_ && parent == recorder))) {
                set(pid, true);
                grew = true;
            }
        }
    }
}

std::vector<pid_t> Family::processes() const {
    std::vector<pid_t> pids = process::all_processes();
    std::erase_if(pids, [&](pid_t pid) { return !contains(pid); });
    return pids;
}

std::vector<pid_t> Family::threads() const {
    std::vector<pid_t> tids;
    for (const pid_t pid : processes()) {
        const std::vector<pid_t> more = process::threads_of(pid);
        tids.insert(tids.end(), more.begin(), more.end());
    }
    return tids;
}

}  // namespace dcprof::source::live
