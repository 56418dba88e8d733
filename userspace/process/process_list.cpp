// SPDX-License-Identifier: GPL-2.0-or-later
// Lists the folders of /proc.
#include "process/process_list.h"

#include <fmt/core.h>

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

}  // namespace dcprof::process
