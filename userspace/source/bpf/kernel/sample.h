// SPDX-License-Identifier: GPL-2.0-or-later
// Makes a sample of the current task, and sends it. The kernel adds the time, the thread and its
// own frames, and writes it to the ring of perf events.
#pragma once

#include "copy.h"
#include "lists.h"

#define ENOSPC 28

/// Each can interrupt those after it, and so has a state of its own.
enum context { IN_OVERFLOW, IN_WAKER, IN_SCHEDULER };

static __always_inline struct dcprof_unwind_thread* begin_sample(enum context context,
                                                                 __u64 period) {
    const __u32 index = context * globals.cpus + bpf_get_smp_processor_id();
    struct dcprof_unwind_thread* thread = bpf_map_lookup_elem(&threads, &index);
    if (thread) {
        thread->sample = (struct dcprof_bpf_sample){.period = period};
        thread->bytes = thread->list.bytes = 0;
    }
    return thread;
}

/// Adds the user frames. `from_kernel`: the task was in the kernel already. If it was not, the
/// caller has filled in `saved`.
__noinline int add_user_frames(struct dcprof_unwind_thread* thread, int from_kernel) {
    struct task_struct* task = bpf_get_current_task_btf();
    const struct pt_regs* original = (const void*)bpf_task_pt_regs(task);
    if (!thread) {
        return 0;
    }
    thread->sample.end = DCPROF_END_NO_USER;
    // For part of exec, the old program's registers sit beside the new one's mappings. If it then
    // fails, they stay until the task has died. end_code is set last.
    if (from_kernel && (!task->mm || (task->flags & PF_NO_USER) != 0 || task->mm->end_code == 0 ||
                        BPF_CORE_READ_BITFIELD_PROBED(task, in_execve))) {
        return 0;
    }
    if (from_kernel &&
        (bpf_probe_read_kernel(&thread->saved, sizeof thread->saved, original) != 0 ||
         !is_user_mode(&thread->saved))) {
        return 0;
    }
    enter_space(thread, task);
    walk(thread, !from_kernel                              ? IN_USER
                 : is_in_syscall(&thread->saved, original) ? IN_SYSCALL
                                                           : IN_KERNEL);
    thread->bytes = 8ULL * thread->sample.words;
    if (globals.has_layouts) {
        walk_list(thread);
    }
    if (thread->sample.end == DCPROF_END_NO_ROWS || thread->sample.end == DCPROF_END_COMPLEX_RULE) {
        hand_over(thread);
    }
    if (thread->list.bytes != 0) {
        append_list(thread);
    }
    return 0;
}

static __always_inline void send(void* context, struct dcprof_unwind_thread* thread, __u64 event) {
    const __u32 output = event * globals.cpus + bpf_get_smp_processor_id();
    __u64 bytes = thread->bytes;
    OPAQUE(bytes);
    const long result =
        bytes > DCPROF_BPF_MAX_RECORD
            ? -1
            : bpf_perf_event_output(context, &outputs, output, &thread->sample.words,
                                    sizeof thread->sample - sizeof thread->sample.size + bytes);
    // The ring counts what it has no room for.
    if (result != 0 && result != -ENOSPC) {
        __sync_fetch_and_add(&globals.undelivered, 1);
    }
}
