// SPDX-License-Identifier: GPL-2.0-or-later
// The BPF programs. They run in the kernel, with interrupts off and perhaps in an NMI.

// Clang 14 puts constants of 16 bytes into a section of their own, and does not say so in the BTF.
#pragma clang section rodata = ".rodata"

#include "sample.h"
#include "target.h"

struct overflow {
    struct saved_registers now;
    __u64 period;
};

/// Takes the place of each of an event's own samples. The link's cookie is the event's number.
SEC("perf_event")
int on_overflow(struct overflow* overflow) {
    struct task_struct* task = bpf_get_current_task_btf();
    struct dcprof_unwind_thread* thread =
        may_be_target(task) ? begin_sample(overflow->period) : NULL;
    if (!thread) {
        return 0;
    }
    const bool from_kernel = !is_user_mode(&overflow->now);
    if (globals.walks && from_kernel &&
        is_saving_registers(&overflow->now, (const void*)bpf_task_pt_regs(task))) {
        thread->sample.end = DCPROF_END_SWITCHED;
    } else if (globals.walks) {
        add_user_frames(thread, from_kernel);
    }
    send(overflow, thread, bpf_get_attach_cookie(overflow));
    return 0;
}

char kLicense[] SEC("license") = "GPL";
