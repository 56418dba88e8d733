// SPDX-License-Identifier: GPL-2.0-or-later
// Leaves alone the processes that are known not to be the target's. The recorder sorts out the
// rest.
#pragma once

#include "state.h"

#define PID_NAMESPACE_LEVELS 8

/// The number of `pid` in the recorder's namespace, or 0.
__noinline int number_of(__u64 pid_address) {
    const struct pid* pid = (const void*)pid_address;
    const __u32 deepest = BPF_CORE_READ(pid, level);
    for (__u32 level = 1; level < PID_NAMESPACE_LEVELS && level <= deepest; level++) {
        const struct upid* number =
            (const void*)&pid->numbers[0] + level * bpf_core_type_size(struct upid);
        if (BPF_CORE_READ(number, ns, ns.inum) == globals.pid_namespace) {
            return BPF_CORE_READ(number, nr);
        }
    }
    return 0;
}

static __always_inline __u32 thread_number(const struct task_struct* task) {
    return globals.pid_namespace == 0 ? task->pid
                                      : number_of((__u64)BPF_CORE_READ(task, thread_pid));
}

static __always_inline __u32 process_number(const struct task_struct* task) {
    return globals.pid_namespace == 0
               ? task->tgid
               : number_of((__u64)BPF_CORE_READ(task, group_leader, thread_pid));
}

static __always_inline bool may_be_target(const struct task_struct* task) {
    __u64 pid = process_number(task);
    OPAQUE(pid);
    return (globals.strangers[pid % DCPROF_BPF_PIDS / 64] >> pid % 64 & 1) == 0 &&
           (!globals.has_user || task->real_cred->euid.val == globals.only_user);
}
