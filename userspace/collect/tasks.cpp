// SPDX-License-Identifier: GPL-2.0-or-later
// Enters a thread in the catalog.
#include "collect/tasks.h"

namespace dcprof::collect {

[[gnu::noinline]] TaskId Tasks::update(Known& known, const SampleRecord& record,
                                       const ThreadState& thread) {
    if (known.tid != record.tid || known.generation != thread.generation ||
        known.executable != thread.executable || known.cgroup_id != record.cgroup_id ||
        known.pid != record.pid || known.name != thread.name) [[unlikely]] {
        known = {record.pid,           record.tid,       thread.generation,
                 thread.executable,    record.cgroup_id, std::string(thread.name),
                 enter(record, thread)};
    }
    known.number = thread.number;
    return known.task;
}

TaskId Tasks::enter(const SampleRecord& record, const ThreadState& thread) {
    const std::string& cgroup = cgroups_.path_of(record.cgroup_id, record.pid);
    if (!only_cgroup_.empty() && !process::is_within_cgroup(cgroup, only_cgroup_)) {
        return kNoTask;
    }
    return catalog_.intern(Task{
        .pid = record.pid,
        .tid = record.tid,
        .namespace_pid = thread.namespace_pid,
        .generation = thread.generation,
        .name = std::string(thread.name),
        .executable = thread.executable == kNoFile
                          ? kNoImage
                          : files_.image_id(files_.open(thread.executable)),
        .cgroup_id = record.cgroup_id,
        .cgroup = cgroup,
    });
}

}  // namespace dcprof::collect
