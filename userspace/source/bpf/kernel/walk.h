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
#define PLAIN_CALLERS 8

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

/// A short cut, like the module's: from the last frame that was kept, keeps a few callers that lie
/// in the same span, for as long as their rows are recent ones with the simplest rule.
__noinline int keep_plain_callers(struct dcprof_unwind_thread* thread) {
    if (!thread || thread->span.start + thread->span.size - thread->span.file_start > ~0U) {
        return 0;
    }
    struct dcprof_unwind_frame* frame = &thread->frame;
    const __u64 first_key = (thread->span.table << 32) - thread->span.file_start;
    const __u64 first = thread->frames;
    __u64* const words = &thread->words[thread->sample.words % MAX_WORDS];
    __u64 address = dcprof_unwind_address(frame);
    __u64 count = 0;
    // A deep walk has to ask for time, and the deepest to stop.
    if ((first - 1) % DEEP_WALK >= DEEP_WALK - PLAIN_CALLERS) {
        return 0;
    }
#pragma nounroll
    for (; count < PLAIN_CALLERS; count++) {
        const struct recent_row* recent = recent_row(thread, first_key + address);
        OPAQUE(recent);
        if (recent->key != first_key + address || recent->row.rule != DCPROF_RULE_SP) {
            break;
        }
        const __u64 sp = frame->sp + (__u32)recent->row.cfa_offset;
        const __u64 anchor = sp + recent->row.ra_offset;
        if ((anchor & ~(WINDOW_BYTES - 8ULL)) != thread->window_at &&
            (anchor % 8 != 0 || !read_word(thread, anchor))) {
            break;
        }
        const __u64 caller = thread->window[anchor % WINDOW_BYTES / 8] &
                             (ARCH == DCPROF_UNWIND_ARM64 ? frame->address_mask : ~0ULL);
        address = caller - 1;
        if (address - thread->span.start >= thread->span.size) {
            break;
        }
        dcprof_unwind_note_slots(ARCH, frame, &recent->row, anchor);
        frame->pc = words[count] = caller;
        frame->sp = thread->list.stack_pointers[(first + count) % DCPROF_BPF_MAX_FRAMES] = sp;
    }
    if (count != 0) {
        frame->flags = 0;
        thread->frames += count;
        thread->sample.words += count;
    }
    return 0;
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
    } else if (thread->span.table == DCPROF_BPF_MISSING) {
        return DCPROF_END_NO_ROWS;
    } else {
        if ((frame->flags & DCPROF_FRAME_SP_INEXACT) == 0) {
            keep_plain_callers(thread);
        }
        if (!find_row(thread, dcprof_unwind_address(frame))) {
            return DCPROF_END_NO_ROWS;
        }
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

enum whereabouts { IN_USER, IN_KERNEL, IN_SYSCALL };

/// Gives the sample its words and its end, from the saved registers.
__noinline int walk(struct dcprof_unwind_thread* thread, int where) {
    if (!thread) {
        return 0;
    }
    number_registers(&thread->saved, thread->registers);
    thread->frames = thread->deep_since = thread->span.size = 0;
    thread->window_at = NO_WINDOW;
    // On arm64 a system call takes interrupts before it has noted its number.
    const bool may_be_entering = ARCH == DCPROF_UNWIND_ARM64 && where == IN_KERNEL;
    const __u64 pc = user_pc(thread, where == IN_SYSCALL || may_be_entering);
    const bool is_unsure = may_be_entering && pc != thread->saved.pc;
    start_at(thread, is_unsure ? thread->saved.pc : pc);
    dcprof_unwind_enter(thread, &thread->frame);
    // The recorder has libdw's rules for 32 bits.
    if (is_32bit(&thread->saved) || is_unsure) {
        dcprof_unwind_keep(thread, &thread->frame);
        thread->sample.flags |=
            is_32bit(&thread->saved) ? DCPROF_BPF_32BIT : DCPROF_BPF_AFTER_SYSCALL;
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
