// SPDX-License-Identifier: GPL-2.0-or-later
// Reads through /proc/PID/mem.
#include "process/live_memory.h"

#include <fmt/format.h>
#include <unistd.h>

namespace dcprof::process {

bool LiveMemory::open(pid_t pid) {
    file_ = open_file(fmt::format("/proc/{}/mem", pid), O_RDONLY);
    return is_open();
}

bool LiveMemory::read(uint64_t address, std::span<std::byte> into) {
    return ::pread(file_.get(), into.data(), into.size(), static_cast<off_t>(address)) ==
           static_cast<ssize_t>(into.size());
}

}  // namespace dcprof::process
