// SPDX-License-Identifier: GPL-2.0-or-later
// BPF's side of include/waits.
#pragma once

#include "sample.h"
#include "target.h"
#include "waits/track.h"

#define TASK_DEAD 0x80
#define SMALLEST_KERNEL_STACK 16384

/// One entry, which the recorder maps.
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct dcprof_waiters));
} waiters SEC(".maps");

struct cpu_waits {
    struct dcprof_pace pace;
    /// The wait of the thread that is being switched to, if its number is not 0.
    __u64 due_thread;
    struct dcprof_wait due;
    struct dcprof_wait waking;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct cpu_waits));
} cpu_waits SEC(".maps");

static __always_inline void* only_entry(void* map) {
    const __u32 zero = 0;
    return bpf_map_lookup_elem(map, &zero);
}

static __always_inline bool is_followed(const struct task_struct* task) {
    return task->pid != 0 && may_be_target(task);
}

/// The member has shrunk to a byte in Linux 7.
static __always_inline bool is_on_cpu(const struct task_struct* task) {
    __u64 offset = bpf_core_field_offset(task->on_cpu);
    OPAQUE(offset);
    return ((const __u8*)task)[offset] != 0;
}

/// As dcprof_waiter_find(), of whose result the verifier then assumes nothing.
__noinline int place_of(const struct dcprof_waiters* table, __u32 key) {
    return table ? dcprof_waiter_find(table, key) : DCPROF_WAITERS;
}

__noinline int new_place_of(struct dcprof_waiters* table, __u32 key) {
    return table ? dcprof_waiter_add(table, key) : DCPROF_WAITERS;
}

/// Null if there is no place. A new one begins in `state`.
static __always_inline struct dcprof_waiter* waiter_of(struct dcprof_waiters* table,
                                                       struct cpu_waits* cpu,
                                                       const struct task_struct* task, __u64 now,
                                                       enum dcprof_waiter_state state) {
    __u64 place = (__u32)place_of(table, task->pid);
    const bool is_new = place == DCPROF_WAITERS;
    if (is_new) {
        place = (__u32)new_place_of(table, task->pid);
    }
    OPAQUE(place);
    if (place >= DCPROF_WAITERS) {
        return NULL;
    }
    struct dcprof_waiter* waiter = &table->waiters[place];
    if (is_new || dcprof_waiter_is_stale(waiter, task->start_time)) {
        waiter->pid = process_number(task);
        waiter->tid = thread_number(task);
        dcprof_waiter_init(waiter, table, &cpu->pace, task->start_time, now, state);
    }
    return waiter;
}

/// Of a clock's sample of the current task.
__noinline int correct_period(struct dcprof_unwind_thread* thread) {
    struct dcprof_waiters* table = only_entry(&waiters);
    struct cpu_waits* cpu = only_entry(&cpu_waits);
    const struct task_struct* task = bpf_get_current_task_btf();
    if (!thread || !table || !cpu || table->started == 0 || task->pid == 0) {
        return 0;
    }
    const __u64 now = bpf_ktime_get_ns();
    struct dcprof_waiter* waiter = waiter_of(table, cpu, task, now, DCPROF_WAITER_RUNNING);
    if (waiter) {
        thread->sample.period += dcprof_waiter_tick(waiter, now, (__s64)thread->sample.period);
    }
    return 0;
}

static __always_inline int syscall_of(struct task_struct* task) {
    return (task->flags & PF_NO_USER) != 0 ? DCPROF_NO_SYSCALL
                                           : native_syscall((const void*)bpf_task_pt_regs(task));
}

/// Whether the program whose arguments lie at `context` runs on the task's own stack. Interrupts
/// have theirs, except on x86-64 when they come from user mode.
static __always_inline bool is_on_task_stack(struct task_struct* task, const void* context) {
    const __u64 depth = (const char*)bpf_task_pt_regs(task) - (const char*)context;
    return task->pid != 0 && depth < SMALLEST_KERNEL_STACK;
}

static __always_inline bool may_be_interrupt(struct task_struct* task) {
    return (task->flags & PF_NO_USER) == 0 &&
           may_be_interrupt_from_user((const void*)bpf_task_pt_regs(task));
}

/// Sends a sample of the current task, with the wait and the task's name after all else.
static __always_inline void send_wait(void* context, enum context slot, __u32 event,
                                      const struct dcprof_wait* wait, bool with_user) {
    struct dcprof_unwind_thread* thread = begin_sample(slot, 0);
    if (!thread) {
        return;
    }
    if (with_user && globals.walks) {
        add_user_frames(thread, true);
    }
    __u64 at = thread->bytes;
    OPAQUE(at);
    if (at <= DCPROF_BPF_MAX_RECORD) {
        struct dcprof_bpf_wait* end = (void*)&thread->body[at];
        bpf_probe_read_kernel(&end->wait, sizeof *wait, wait);
        bpf_get_current_comm(end->name, sizeof end->name);
        thread->bytes += sizeof *end;
    }
    send(context, thread, event);
}

static __always_inline void on_switch_out(struct dcprof_waiters* table, struct cpu_waits* cpu,
                                          const struct task_struct* task, bool follows, __u32 state,
                                          __u64 now) {
    if (follows) {
        struct dcprof_waiter* waiter = waiter_of(table, cpu, task, now, DCPROF_WAITER_RUNNING);
        if (waiter) {
            dcprof_waiter_leave(waiter, now, state);
        }
    } else if (task->pid != 0) {
        __u64 place = (__u32)place_of(table, task->pid);
        OPAQUE(place);
        if (place < DCPROF_WAITERS) {
            table->keys[place] = 0;
        }
    }
}

/// The current task has just got the CPU.
static __always_inline void on_return(void* context) {
    struct cpu_waits* cpu = only_entry(&cpu_waits);
    if (!cpu || cpu->due_thread == 0) {
        return;
    }
    struct task_struct* task = bpf_get_current_task_btf();
    if (cpu->due_thread != (__u32)task->pid) {
        return;
    }
    cpu->due_thread = 0;
    cpu->due.syscall = syscall_of(task);
    cpu->due.argument = first_argument((const void*)bpf_task_pt_regs(task));
    cpu->due.flags |= (BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait) ? DCPROF_WAIT_IO : 0) |
                      ((task->flags & PF_NO_USER) != 0 ? DCPROF_WAIT_KERNEL_THREAD : 0);
    send_wait(context, IN_SCHEDULER, globals.wait_event, &cpu->due, true);
}
