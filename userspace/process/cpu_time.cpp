// SPDX-License-Identifier: GPL-2.0-or-later
// CPU time from /proc, getrusage(2) and the cgroup file system.
#include "process/cpu_time.h"

#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "process/cgroups.h"
#include "process/process_list.h"

namespace dcprof::process {
namespace {

constexpr Nanoseconds kMicrosecond = 1000;
/// Bounds the work of one reading. Time in processes beyond it counts once they are waited for.
constexpr size_t kMostProcessesWalked = 256;

Nanoseconds sum_of_ticks(const std::vector<std::string_view>& fields,
                         std::initializer_list<size_t> places) {
    uint64_t ticks = 0;
    for (const size_t place : places) {
        ticks += place < fields.size() ? parse_unsigned(fields[place]).value_or(0) : 0;
    }
    return ticks * (kSecond / static_cast<uint64_t>(::sysconf(_SC_CLK_TCK)));
}

/// That of a process and its descendants, those that were waited for included. A parent is read
/// before its children, so one that ends meanwhile is missed for once, and never counted twice.
std::optional<Nanoseconds> time_of_tree(int root) {
    std::optional<Nanoseconds> total;
    std::vector<uint64_t> pids{static_cast<uint64_t>(root)};
    for (size_t i = 0; i < pids.size() && i < kMostProcessesWalked; ++i) {
        const uint64_t pid = pids[i];
        const std::string fields = fields_after_name(pid);
        if (fields.empty()) {
            continue;
        }
        total = total.value_or(0) + sum_of_ticks(split(fields, ' '), {11, 12, 13, 14});
        const std::string children =
            read_first_line(fmt::format("/proc/{0}/task/{0}/children", pid));
        for (const std::string_view child : split(children, ' ')) {
            pids.push_back(parse_unsigned(child).value_or(0));
        }
    }
    return total;
}

Nanoseconds time_of_buried_children() {
    rusage usage{};
    ::getrusage(RUSAGE_CHILDREN, &usage);
    return static_cast<uint64_t>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * kSecond +
           static_cast<uint64_t>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * kMicrosecond;
}

std::optional<Nanoseconds> time_of_system() {
    const std::string line = read_first_line("/proc/stat");
    if (line.empty()) {
        return std::nullopt;
    }
    return sum_of_ticks(split(line, ' '), {1, 2, 3, 6, 7});  // All but idle, iowait and steal.
}

}  // namespace

std::optional<Nanoseconds> cpu_time_used(const Target& target, const std::string& cgroup) {
    if (target.kind == Target::Kind::command) {
        return time_of_buried_children() + time_of_tree(target.ids.front()).value_or(0);
    }
    if (target.kind == Target::Kind::processes) {
        return time_of_tree(target.ids.front());
    }
    if (cgroup.empty()) {
        return time_of_system();
    }
    const auto used = number_after(cgroup_mount_point() + cgroup + "/cpu.stat", "usage_usec");
    return used ? std::optional(*used * kMicrosecond) : std::nullopt;
}

}  // namespace dcprof::process
