// SPDX-License-Identifier: GPL-2.0-or-later
// Reads processes from /proc, and passes them on as if their records had just come.
#include "source/perf/process_scan.h"

#include <fmt/format.h>

#include <algorithm>

#include "perf_event/clocks.h"
#include "process/process_list.h"

namespace dcprof::source::live {

std::vector<process::ProcMapping> mappings_of(pid_t pid, pid_t& tid) {
    tid = pid;
    auto mappings = process::read_maps(pid);
    if (mappings && mappings->empty()) {
        if (const std::vector<pid_t> tids = process::threads_of(pid); tids.size() > 1) {
            tid = tids[tids.front() == pid ? 1 : 0];
            mappings = process::read_maps(tid);
        }
    }
    return std::move(mappings).value_or(std::vector<process::ProcMapping>{});
}

ProcessScan::ProcessScan(const std::vector<pid_t>& pids, MappedFiles& files)
    : files_(files), time_(perf::record_clock_now()) {
    for (const pid_t pid : pids) {
        add(pid);
    }
}

void ProcessScan::add(pid_t pid) {
    for (const pid_t tid : process::threads_of(pid)) {
        if (auto name = read_text_file(fmt::format("/proc/{}/task/{}/comm", pid, tid));
            name && !name->empty()) {
            name->pop_back();
            threads_.push_back({static_cast<uint32_t>(pid), static_cast<uint32_t>(tid), *name});
        }
    }
    pid_t tid = 0;
    std::vector<process::ProcMapping> entries = mappings_of(pid, tid);
    // The first file is taken for the executable.
    if (struct stat program{};
        !entries.empty() && ::stat(fmt::format("/proc/{}/exe", tid).c_str(), &program) == 0) {
        std::stable_partition(entries.begin(), entries.end(),
                              [&](const auto& entry) { return entry.inode == program.st_ino; });
    }
    for (const process::ProcMapping& entry : entries) {
        Mapping mapping = entry.mapping;
        mapping.offset = mapping.kind == CodeKind::anonymous ? mapping.start : mapping.offset;
        mapping.file = files_.identify({.tid = tid, .mapped = entry});
        mappings_.push_back({static_cast<uint32_t>(pid), mapping});
    }
}

void ProcessScan::pass_on(perf::Resolver& resolver) const {
    for (const Thread& thread : threads_) {
        resolver.processes().on_name(
            {.time = time_, .pid = thread.pid, .tid = thread.tid, .name = thread.name});
    }
    for (const perf::MapRecord& record : mappings_) {
        files_.announce(record.mapping.file, resolver.collector());
        resolver.processes().on_map(record);
    }
}

}  // namespace dcprof::source::live
