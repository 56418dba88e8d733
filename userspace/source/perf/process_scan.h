// SPDX-License-Identifier: GPL-2.0-or-later
// The threads and mappings of processes that are already running, of which no record tells.
#pragma once

#include <string>
#include <vector>

#include "source/decode/resolver.h"
#include "source/perf/mapped_files.h"

namespace dcprof::source::live {

/// Those of whichever thread still has them.
std::vector<process::ProcMapping> mappings_of(pid_t pid, pid_t& tid);

class ProcessScan {
public:
    /// Reads /proc, and catches the files.
    ProcessScan(const std::vector<pid_t>& pids, MappedFiles& files);

    /// When the reading began.
    Nanoseconds time() const { return time_; }
    void pass_on(perf::Resolver& resolver) const;

private:
    struct Thread {
        uint32_t pid;
        uint32_t tid;
        std::string name;
    };

    void add(pid_t pid);

    MappedFiles& files_;
    Nanoseconds time_;
    std::vector<Thread> threads_;
    std::vector<perf::MapRecord> mappings_;
};

}  // namespace dcprof::source::live
