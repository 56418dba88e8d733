// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the folders of /proc.
#include "process/process_list.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

namespace dcprof::process {
namespace {

std::vector<pid_t> numbers_in(const std::string& folder) {
    std::vector<pid_t> numbers;
    for (const std::string& name : list_folder(folder)) {
        if (const std::optional<uint64_t> number = parse_unsigned(name)) {
            numbers.push_back(static_cast<pid_t>(*number));
        }
    }
    return numbers;
}

}  // namespace

std::vector<pid_t> all_processes() {
    return numbers_in("/proc");
}

std::vector<pid_t> threads_of(pid_t pid) {
    return numbers_in(fmt::format("/proc/{}/task", pid));
}

std::vector<pid_t> threads_of(const std::vector<pid_t>& pids) {
    std::vector<pid_t> tids;
    for (const pid_t pid : pids) {
        std::ranges::copy(threads_of(pid), std::back_inserter(tids));
    }
    std::ranges::sort(tids);
    return tids;
}

std::vector<pid_t> children_of(pid_t pid) {
    std::vector<pid_t> children;
    for (const pid_t tid : threads_of(pid)) {
        const std::string line =
            read_first_line(fmt::format("/proc/{}/task/{}/children", pid, tid));
        for (const std::string_view child : split(line, ' ')) {
            children.push_back(static_cast<pid_t>(parse_unsigned(child).value_or(0)));
        }
    }
    return children;
}

std::optional<ProcessStat> read_stat(pid_t pid) {
    // Counted from the field after the name, which may hold anything.
    constexpr size_t kParent = 1;
    constexpr size_t kTimes = 11;
    constexpr size_t kThreads = 17;
    constexpr size_t kStart = 19;
    constexpr size_t kText = 23;
    const std::string text = read_text_file(fmt::format("/proc/{}/stat", pid)).value_or("");
    const auto fields = split(std::string_view(text).substr(text.rfind(')') + 1), ' ');
    if (fields.size() <= kText + 1) {
        return std::nullopt;
    }
    const auto number = [&](size_t place) { return parse_unsigned(fields[place]).value_or(0); };
    const uint64_t ticks =
        number(kTimes) + number(kTimes + 1) + number(kTimes + 2) + number(kTimes + 3);
    return ProcessStat{
        .parent = static_cast<pid_t>(number(kParent)),
        .start_ticks = number(kStart),
        .cpu_time = ticks * (kSecond / static_cast<uint64_t>(::sysconf(_SC_CLK_TCK))),
        // A leader that exits before the other threads shows as a zombie too.
        .has_live_thread = fields[0] != "Z" || number(kThreads) != 1,
        .text_start = number(kText),
        .text_end = number(kText + 1)};
}

std::optional<uint32_t> effective_user(pid_t pid) {
    // The owner of /proc/PID/task/PID is that user even if the process may not be dumped.
    struct stat status {};
    if (::stat(fmt::format("/proc/{0}/task/{0}", pid).c_str(), &status) != 0) {
        return std::nullopt;
    }
    return status.st_uid;
}

std::string arguments_of(pid_t tid, std::string_view name) {
    std::array<char, 256> words{};
    const Fd file = open_file(fmt::format("/proc/{}/cmdline", tid), O_RDONLY);
    const ssize_t size = file ? ::read(file.get(), words.data(), words.size()) : 0;
    if (size <= 0 || read_first_line(fmt::format("/proc/{}/comm", tid)) != trim(name)) {
        return "";
    }
    std::ranges::replace(words, '\0', ' ');
    return std::string(trim({words.data(), words.size()}));
}

std::vector<pid_t> processes_of_user(uint32_t uid) {
    std::vector<pid_t> pids = all_processes();
    std::erase_if(pids, [&](pid_t pid) { return pid == ::getpid() || effective_user(pid) != uid; });
    return pids;
}

bool is_running(int pid) {
    const std::optional<ProcessStat> stat = read_stat(pid);
    return stat && stat->has_live_thread;
}

bool has_ended(const Target& target) {
    return (target.kind == Target::Kind::processes || target.kind == Target::Kind::threads) &&
           std::ranges::none_of(target.ids, is_running);
}

int process_of(int id) {
    const auto leader = number_after(fmt::format("/proc/{}/status", id), "Tgid:");
    if (!leader || !is_running(static_cast<int>(*leader))) {
        fail("there is no running process {}; find its pid with ps or pgrep", id);
    }
    return static_cast<int>(*leader);
}

}  // namespace dcprof::process
