// SPDX-License-Identifier: GPL-2.0-or-later
// Finds a thread among those of the chunk, or defines it.
#include "collect/tasks.h"

#include "process/cgroup_labels.h"
#include "process/process_list.h"

namespace dcprof::collect {

const Tasks::Known& Tasks::find(const ThreadState& thread) {
    // The idle tasks of all CPUs differ in their names alone.
    const uint64_t hash = hash_pair(thread.tid, thread.generation ^ thread.cgroup_id) ^
                          std::hash<std::string_view>{}(thread.name);
    return *index_.intern(
        hash, [&](const Known* known) { return known->is(thread); },
        [&] { return &known_.emplace_back(define(thread)); });
}

/// The user's labels go before those that the group implies.
LabelsId Tasks::labels_in(const std::string& cgroup) {
    const auto [known, is_new] = labels_by_cgroup_.try_emplace(cgroup);
    if (is_new) {
        Labels labels = process::labels_of_cgroup(cgroup, live_);
        for (const Label& label : labels_.all) {
            labels.set(label);
        }
        known->second = log_.define(labels);
    }
    return known->second;
}

Tasks::Known Tasks::define(const ThreadState& thread) {
    Known known{.executable = thread.executable,
                .task = {.pid = thread.pid,
                         .tid = thread.tid,
                         .namespace_pid = thread.namespace_pid,
                         .generation = thread.generation,
                         .name = std::string(thread.name),
                         .cgroup_id = thread.cgroup_id,
                         .cgroup = cgroups_.path_of(thread.cgroup_id, thread.pid)}};
    Task& task = known.task;
    if (only_cgroup_.empty() || process::is_within_cgroup(task.cgroup, only_cgroup_)) {
        task.executable =
            thread.executable == kNoFile ? kNoImage : files_.executable(thread.executable);
        task.labels = labels_in(task.cgroup);
        if (live_ && task.executable != kNoImage) {
            task.arguments = process::arguments_of(static_cast<pid_t>(task.tid), task.name);
        }
        known.id = log_.define(task);
        known.is_idle = task.is_idle();
    }
    return known;
}

}  // namespace dcprof::collect
