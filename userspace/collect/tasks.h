// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the catalog's task for the thread of a sample.
#pragma once

#include <tsl/robin_map.h>

#include <array>
#include <optional>
#include <string>

#include "base/hash.h"
#include "collect/files.h"
#include "process/cgroups.h"

namespace dcprof::collect {

class Tasks {
public:
    /// If `only_cgroup` is not empty, threads outside that group have no task.
    Tasks(Catalog& catalog, Files& files, bool live, std::string only_cgroup)
        : catalog_(catalog), files_(files), cgroups_(live), only_cgroup_(std::move(only_cgroup)) {}

    /// kNoTask if the sample is to be left out.
    TaskId find(const SampleRecord& record, const ThreadState& thread) {
        Known& known = known_[record.tid % kKnownThreads];
        return thread.number != 0 && known.number == thread.number ? known.task
                                                                   : update(known, record, thread);
    }

    process::Cgroups& cgroups() { return cgroups_; }

    /// The catalog was emptied.
    void forget_ids() { known_.assign(known_.size(), {}); }

private:
    struct Known {
        uint32_t pid = 0;
        uint32_t tid = 0;
        uint64_t generation = UINT64_MAX;
        FileKey executable = kNoFile;
        uint64_t cgroup_id = 0;
        std::string name;
        TaskId task = kNoTask;
        uint64_t number = 0;
    };
    static constexpr size_t kKnownThreads = 1024;

    TaskId update(Known& known, const SampleRecord& record, const ThreadState& thread);
    TaskId enter(const SampleRecord& record, const ThreadState& thread);

    Catalog& catalog_;
    Files& files_;
    process::Cgroups cgroups_;
    std::string only_cgroup_;
    std::vector<Known> known_{kKnownThreads};
};

}  // namespace dcprof::collect
