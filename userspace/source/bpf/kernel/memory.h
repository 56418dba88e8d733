// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the current task's memory and registers, for the stepper.
#pragma once

#include "state.h"

/// Leaves the word in `result`.
__noinline int read_word(struct dcprof_unwind_thread* thread, __u64 address) {
    if (!thread) {
        return false;
    }
    const __u64 start = address & ~(WINDOW_BYTES - 1ULL);
    if ((address & 7) != 0) {
        return bpf_probe_read_user(&thread->result, sizeof thread->result, (void*)address) == 0;
    }
    if (start != thread->window_at) {
        if (bpf_probe_read_user(thread->window, WINDOW_BYTES, (void*)start) != 0) {
            thread->window_at = NO_WINDOW;
            return false;
        }
        thread->window_at = start;
    }
    thread->result = thread->window[address % WINDOW_BYTES / 8];
    return true;
}

static inline bool dcprof_unwind_read(struct dcprof_unwind_thread* thread, __u64 address,
                                      __u64* value) {
    const bool is_there = read_word(thread, address);
    *value = thread->result;
    return is_there;
}

static inline bool dcprof_unwind_read_code(struct dcprof_unwind_thread* thread, __u64 address,
                                           __u64* value) {
    const bool is_there =
        bpf_probe_read_user(&thread->result, sizeof thread->result, (void*)address) == 0;
    *value = thread->result;
    return is_there;
}

static inline bool dcprof_unwind_read_register(struct dcprof_unwind_thread* thread,
                                               unsigned int reg, __u64* value) {
    __u64 index = reg;
    OPAQUE(index);
    *value = thread->registers[index % DCPROF_NR_REGS];
    return true;
}
