// SPDX-License-Identifier: GPL-2.0-or-later
// BPF's side of the walk in include/unwind.
#pragma once

#include "mappings.h"
#include "memory.h"
#include "rows.h"
#include "unwind/syscall.h"
#include "unwind/walk.h"

/// A CPU spends at most half its time in walks beyond this depth.
#define DEEP_WALK 128

static __always_inline void add_word(struct dcprof_unwind_thread* thread, __u64 word) {
    thread->words[thread->sample.words++ % MAX_WORDS] = word;
}

static inline enum dcprof_end dcprof_unwind_enter(struct dcprof_unwind_thread* thread,
                                                  const struct dcprof_unwind_frame* frame) {
    const __u64 address = dcprof_unwind_address(frame);
    if (address - thread->span.start < thread->span.size) {
        return DCPROF_UNWIND_MORE;
    }
    const bool may_be_code = find_span(thread, address);
    if (thread->frames < DCPROF_BPF_MAX_FRAMES) {
        add_word(thread,
                 DCPROF_BPF_WORD_TABLE | thread->span.table << 32 | (__u32)thread->span.file_start);
    }
    return may_be_code                                  ? DCPROF_UNWIND_MORE
           : (frame->flags & DCPROF_FRAME_GUESSED) != 0 ? DCPROF_END_NO_RULE
                                                        : DCPROF_END_BAD_FRAME;
}

static inline bool dcprof_unwind_is_generated(const struct dcprof_unwind_thread* thread) {
    return thread->span.table == DCPROF_BPF_GENERATED;
}

static inline bool dcprof_unwind_keep(struct dcprof_unwind_thread* thread,
                                      const struct dcprof_unwind_frame* frame) {
    if (thread->frames == DCPROF_BPF_MAX_FRAMES) {
        return false;
    }
    if (thread->frames == DEEP_WALK) {
        const __u64 now = bpf_ktime_get_ns();
        if (now < thread->rests_until) {
            return false;
        }
        thread->deep_since = now;
    }
    thread->list.stack_pointers[thread->frames++ % DCPROF_BPF_MAX_FRAMES] = frame->sp;
    add_word(thread, (frame->pc & DCPROF_BPF_WORD_VALUE) |
                         (__u64)(frame->flags & DCPROF_FRAME_INTERRUPTED) << 63);
    return true;
}

/// Where it fails for want of rows, `frame` stays, and a stack copy can go on from there.
static inline enum dcprof_end dcprof_unwind_next(enum dcprof_unwind_arch arch,
                                                 struct dcprof_unwind_thread* thread,
                                                 struct dcprof_unwind_frame* frame) {
    if (thread->span.table == DCPROF_BPF_GENERATED) {
        // A program's own text is anonymous once it has moved it to huge pages.
        if (globals.anonymous_rows ||
            frame->pc - thread->text_start < thread->text_end - thread->text_start) {
            return DCPROF_END_NO_ROWS;
        }
        thread->row = *dcprof_unwind_no_row();
    } else if (thread->span.table == DCPROF_BPF_MISSING ||
               !find_row(thread, dcprof_unwind_address(frame))) {
        return DCPROF_END_NO_ROWS;
    }
    return dcprof_unwind_step(arch, thread, frame, &thread->row);
}

/// Keeps one frame, and steps to its caller.
__noinline int advance(struct dcprof_unwind_thread* thread) {
    return thread ? dcprof_unwind_advance(ARCH, thread, &thread->frame) : DCPROF_END_OTHER;
}

static long walk_on(__u32 index, struct dcprof_unwind_thread** thread) {
    const int end = advance(*thread);
    (*thread)->sample.end = end;
    return end != DCPROF_UNWIND_MORE;
}

/// The instruction that the thread is at: in a system call, the one that made the call.
static __always_inline __u64 user_pc(struct dcprof_unwind_thread* thread, bool in_syscall) {
    const __u64 pc = thread->saved.pc;
    __u64 before = 0;
    __u64 after = 0;
    if (!in_syscall || !dcprof_unwind_read_code(thread, pc - 8, &before)) {
        return pc;
    }
    dcprof_unwind_read_code(thread, pc, &after);
    return pc - dcprof_unwind_back_to_syscall(ARCH, before, after);
}

static __always_inline void start_at(struct dcprof_unwind_thread* thread, __u64 pc) {
    dcprof_unwind_start(&thread->frame, pc, stack_pointer(&thread->saved),
                        thread->registers[dcprof_unwind_fp_number(ARCH)], globals.code_mask);
}

/// Gives the sample its words and its end, from the saved registers.
__noinline int walk(struct dcprof_unwind_thread* thread, int in_syscall) {
    if (!thread) {
        return 0;
    }
    number_registers(&thread->saved, thread->registers);
    thread->frames = thread->deep_since = thread->span.size = 0;
    thread->window_at = 1;
    start_at(thread, user_pc(thread, in_syscall));
    dcprof_unwind_enter(thread, &thread->frame);
    if (is_32bit(&thread->saved)) {
        // The recorder has libdw's rules for these.
        dcprof_unwind_keep(thread, &thread->frame);
        thread->sample.flags |= DCPROF_BPF_32BIT;
        thread->sample.end = DCPROF_END_COMPLEX_RULE;
        return 0;
    }
    struct dcprof_unwind_thread* context = thread;
    bpf_loop(DCPROF_BPF_MAX_FRAMES + 1, walk_on, &context, 0);
    if (thread->deep_since != 0) {
        thread->rests_until = 2 * bpf_ktime_get_ns() - thread->deep_since;
    }
    if (thread->sample.end == DCPROF_END_DEPTH && thread->frames < DCPROF_BPF_MAX_FRAMES) {
        thread->sample.end = DCPROF_END_TIME;
    }
    return 0;
}
