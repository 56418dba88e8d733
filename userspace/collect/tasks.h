// SPDX-License-Identifier: GPL-2.0-or-later
// Defines the thread of a trace in the log, when it is first seen.
#pragma once

#include <deque>
#include <map>

#include "base/hash_index.h"
#include "collect/file_code.h"
#include "process/cgroups.h"

namespace dcprof::collect {

/// Serves one chunk.
class Tasks {
public:
    struct Known {
        TaskId id = kNoTask;  ///< None if its samples are to be left out.
        bool is_idle = false;
        FileKey executable = kNoFile;
        Task task;

        bool is(const ThreadState& thread) const {
            return task.tid == thread.tid && task.generation == thread.generation &&
                   executable == thread.executable && task.cgroup_id == thread.cgroup_id &&
                   task.pid == thread.pid && task.name == thread.name;
        }
    };

    /// If `only_cgroup` is not empty, threads outside that group are left out.
    Tasks(store::Log& log, FileCode& files, process::Cgroups& cgroups, std::string only_cgroup,
          const Labels& labels, bool live)
        : log_(log),
          files_(files),
          cgroups_(cgroups),
          only_cgroup_(std::move(only_cgroup)),
          labels_(labels),
          live_(live) {}

    /// The result lasts as long as this does.
    const Known& find(const ThreadState& thread);

    size_t size() const { return known_.size(); }

private:
    Known define(const ThreadState& thread);
    LabelsId labels_in(const std::string& cgroup);

    store::Log& log_;
    FileCode& files_;
    process::Cgroups& cgroups_;
    std::string only_cgroup_;
    const Labels& labels_;
    bool live_;
    std::map<std::string, LabelsId> labels_by_cgroup_;
    std::deque<Known> known_;
    HashIndex<const Known*> index_;
};

}  // namespace dcprof::collect
