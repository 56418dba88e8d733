// SPDX-License-Identifier: GPL-2.0-or-later
// The BPF programs. They run in the kernel, with interrupts off and perhaps in an NMI.

// Clang 14 puts constants of 16 bytes into a section of their own, and does not say so in the BTF.
#pragma clang section rodata = ".rodata"

#include "sample.h"
#include "target.h"
#include "waits.h"

struct overflow {
    struct saved_registers now;
    __u64 period;
};

/// Word by word, which is all that the verifier allows of a program's context.
static __always_inline void copy_registers(const struct saved_registers* from,
                                           struct saved_registers* to) {
#pragma unroll
    for (__u64 index = 0; index < sizeof *to / sizeof(__u64); index++) {
        ((__u64*)to)[index] = ((const volatile __u64*)from)[index];
    }
}

/// Through memory, so that the verifier takes it for a number.
static __always_inline __u64 address_of_registers(struct dcprof_unwind_thread* thread,
                                                  struct task_struct* task) {
    volatile __u64* address = &thread->result;
    *address = bpf_task_pt_regs(task);
    return *address;
}

static __always_inline int take_sample(struct overflow* overflow, bool with_waits) {
    struct task_struct* task = bpf_get_current_task_btf();
    struct dcprof_unwind_thread* thread =
        may_be_target(task) ? begin_sample(IN_OVERFLOW, overflow->period) : NULL;
    if (!thread) {
        return 0;
    }
    if (with_waits && bpf_get_attach_cookie(overflow) == globals.wall_clock) {
        correct_period(thread);
    }
    const bool from_kernel = !is_user_mode(&overflow->now);
    if (!globals.walks) {
        if (globals.has_layouts &&
            (!from_kernel || (!globals.is_flat && !is_switching_memory(task)))) {
            walk_list(thread);
            append_list(thread);
        }
    } else if (!from_kernel) {
        copy_registers(&overflow->now, &thread->saved);
        add_user_frames(thread, false);
    } else if (is_saving_registers(&overflow->now, address_of_registers(thread, task)) ||
               is_switching_memory(task)) {
        thread->sample.end = DCPROF_END_SWITCHED;
    } else {
        add_user_frames(thread, true);
    }
    send(overflow, thread, bpf_get_attach_cookie(overflow));
    return 0;
}

// One of these two takes the place of each of an event's own samples. The link's cookie is the
// event's number.
SEC("perf_event")
int on_overflow(struct overflow* overflow) {
    return take_sample(overflow, false);
}

SEC("perf_event")
int on_overflow_with_waits(struct overflow* overflow) {
    return take_sample(overflow, true);
}

struct switch_arguments {
    __u64 is_preempted;
    struct task_struct* from;
    struct task_struct* to;
    __u64 state;
};

SEC("tp_btf/sched_switch")
int on_switch(struct switch_arguments* switched) {
    struct dcprof_waiters* table = only_entry(&waiters);
    struct cpu_waits* cpu = only_entry(&cpu_waits);
    if (!table || !cpu || table->started == 0) {
        return 0;
    }
    const struct task_struct* to = switched->to;
    const __u32 state = switched->is_preempted ? 0 : switched->state;
    const bool follows_from = state != TASK_DEAD && is_followed(switched->from);
    const bool follows_to = is_followed(to);
    const __u64 now = follows_from || follows_to ? bpf_ktime_get_ns() : 0;
    on_switch_out(table, cpu, switched->from, follows_from, state, now);

    if (cpu->due_thread != 0) {
        __sync_fetch_and_add(&globals.undelivered, 1);
        cpu->due_thread = 0;
    }
    struct dcprof_waiter* waiter =
        follows_to ? waiter_of(table, cpu, to, now, DCPROF_WAITER_RUNNABLE) : NULL;
    if (waiter && dcprof_waiter_return(waiter, &cpu->pace, now, &cpu->due)) {
        cpu->due_thread = (__u32)to->pid;
    }
    return 0;
}

enum waking { NOT_WANTED, WITHOUT_USER_FRAMES, WITH_USER_FRAMES };

/// Not inlined: all the calls below a program share 512 bytes of stack, and the walk needs them.
static __noinline enum waking note_waking(struct task_struct** woken) {
    struct dcprof_waiters* table = only_entry(&waiters);
    struct cpu_waits* cpu = only_entry(&cpu_waits);
    const struct task_struct* task = *woken;
    if (!table || !cpu || table->started == 0 || !is_followed(task)) {
        return NOT_WANTED;
    }
    const __u64 now = bpf_ktime_get_ns();
    struct dcprof_waiter* waiter = waiter_of(
        table, cpu, task, now, is_on_cpu(task) ? DCPROF_WAITER_RUNNING : DCPROF_WAITER_BLOCKED);
    if (!waiter || !dcprof_waiter_wake(waiter, &cpu->pace, now, &cpu->waking)) {
        return NOT_WANTED;
    }
    struct task_struct* waker = bpf_get_current_task_btf();
    const bool is_on_stack = is_on_task_stack(waker, woken);
    const bool by_task = is_on_stack && !may_be_interrupt(waker);
    dcprof_waiter_note_waker(waiter, by_task, syscall_of(waker), &cpu->waking);
    // A page fault looks like an interrupt, and releases the kernel's own locks. The recorder tells
    // the two apart by their kernel frames.
    const bool may_be_fault = is_on_stack && (waiter->flags & DCPROF_WAIT_UNINTERRUPTIBLE) != 0;
    return (by_task || may_be_fault) && may_be_target(waker) ? WITH_USER_FRAMES
                                                             : WITHOUT_USER_FRAMES;
}

SEC("tp_btf/sched_waking")
int on_waking(struct task_struct** woken) {
    const enum waking waking = note_waking(woken);
    struct cpu_waits* cpu = waking != NOT_WANTED ? only_entry(&cpu_waits) : NULL;
    if (cpu) {
        send_wait(woken, IN_WAKER, globals.wait_event + 1, &cpu->waking,
                  waking == WITH_USER_FRAMES);
    }
    return 0;
}

// The recorder loads one of these two. Linux has the tracepoint from 6.15 on.
SEC("tp_btf/sched_exit_tp")
int on_scheduler_exit(void* context) {
    on_return(context);
    return 0;
}

SEC("kprobe")
int on_switch_finished(void* context) {
    on_return(context);
    return 0;
}

char kLicense[] SEC("license") = "GPL";
