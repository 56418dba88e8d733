// SPDX-License-Identifier: GPL-2.0-or-later
// CPU time from /proc and the cgroup file system.
#include "process/cpu_time.h"

#include <fmt/format.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "process/cgroups.h"

namespace dcprof::process {
namespace {

constexpr Nanoseconds kMicrosecond = 1000;

std::optional<Nanoseconds> time_of_system() {
    const std::string line = read_first_line("/proc/stat");
    const std::vector<std::string_view> fields = split(line, ' ');
    if (fields.size() < 8) {
        return std::nullopt;
    }
    uint64_t ticks = 0;
    for (const size_t place : {1, 2, 3, 6, 7}) {  // All but idle, iowait and steal.
        ticks += parse_unsigned(fields[place]).value_or(0);
    }
    return ticks * (kSecond / static_cast<uint64_t>(::sysconf(_SC_CLK_TCK)));
}

}  // namespace

/// A parent is read before its children, so one that ends meanwhile is missed for once, and not
/// counted twice.
CpuTime::Processes CpuTime::read_processes() const {
    const bool by_user = target_.kind == Target::Kind::user;
    std::vector<pid_t> pending = by_user         ? processes_of_user(target_.uid)
                                 : last_.empty() ? target_.ids
                                                 : std::vector<pid_t>{};
    for (const auto& [pid, stat] : last_) {
        pending.push_back(pid);
    }
    Processes now;
    for (size_t next = 0; next < pending.size(); next++) {
        const pid_t pid = pending[next];
        const auto stat = pid == ::getpid() || now.contains(pid) ? std::nullopt : read_stat(pid);
        const auto known = last_.find(pid);
        if (!stat || (known != last_.end() && known->second.start_ticks != stat->start_ticks)) {
            continue;
        }
        now[pid] = *stat;
        if (!by_user) {
            const std::vector<pid_t> children = children_of(pid);
            pending.insert(pending.end(), children.begin(), children.end());
        }
    }
    return now;
}

/// Whether the time of a process that has ended is now part of that of one which is still read.
bool CpuTime::goes_to_an_ancestor(pid_t ended, const Processes& alive) const {
    auto link = last_.find(ended);
    for (size_t steps = 0; link != last_.end() && steps < last_.size(); steps++) {
        if (alive.contains(link->second.parent)) {
            return true;
        }
        link = last_.find(link->second.parent);
    }
    return target_.kind == Target::Kind::command;  // The recorder waits for the orphans.
}

Nanoseconds CpuTime::time_of_processes() {
    Processes now = read_processes();
    for (const auto& [pid, stat] : last_) {
        of_ended_ += now.contains(pid) || goes_to_an_ancestor(pid, now) ? 0 : stat.cpu_time;
    }
    last_ = std::move(now);
    Nanoseconds total = of_ended_;
    for (const auto& [pid, stat] : last_) {
        total += stat.cpu_time;
    }
    return total;
}

Nanoseconds CpuTime::time_of_threads() {
    Nanoseconds total = 0;
    for (const pid_t tid : target_.ids) {
        const std::string line = read_first_line(fmt::format("/proc/{}/schedstat", tid));
        Nanoseconds& time = last_[tid].cpu_time;
        time = parse_unsigned(line.substr(0, line.find(' '))).value_or(time);
        total += time;
    }
    return total;
}

std::optional<Nanoseconds> CpuTime::read() {
    if (target_.kind != Target::Kind::system) {
        if (!cgroup_.empty()) {
            return std::nullopt;  // The kernel has no figure for what is in both.
        }
        return target_.kind == Target::Kind::threads ? time_of_threads() : time_of_processes();
    }
    if (cgroup_.empty()) {
        return time_of_system();
    }
    const auto used = number_after(cgroup_mount_point() + cgroup_ + "/cpu.stat", "usage_usec");
    return used ? std::optional(*used * kMicrosecond) : std::nullopt;
}

}  // namespace dcprof::process
