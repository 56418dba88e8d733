// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the folders of /proc.
#include "process/process_list.h"

#include <fmt/format.h>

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

std::string fields_after_name(uint64_t pid) {
    const std::string text = read_text_file(fmt::format("/proc/{}/stat", pid)).value_or("");
    const size_t name_end = text.rfind(')');
    return name_end == std::string::npos ? "" : text.substr(name_end + 1);
}

bool is_running(int pid) {
    constexpr size_t kThreadCount = 17;
    const std::string text = fields_after_name(static_cast<uint64_t>(pid));
    const std::vector<std::string_view> fields = split(text, ' ');
    // A leader that exits before the other threads shows as a zombie too.
    return fields.size() > kThreadCount && (fields[0] != "Z" || fields[kThreadCount] != "1");
}

int process_of(int id) {
    const auto leader = number_after(fmt::format("/proc/{}/status", id), "Tgid:");
    if (!leader || !is_running(static_cast<int>(*leader))) {
        fail("there is no running process {}; find its pid with ps or pgrep", id);
    }
    return static_cast<int>(*leader);
}

}  // namespace dcprof::process
