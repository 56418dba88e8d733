// SPDX-License-Identifier: GPL-2.0-or-later
// The stack copy, with which the recorder goes on where a walk has stopped.
#pragma once

#include "walk.h"

/// What the kernel puts above the first frame is of no use, but a few words may be read.
#define ENTRY_SLACK 64
#define WORDS_OF_LEAF 2

static __always_inline struct dcprof_stack* copy_of(struct dcprof_unwind_thread* thread) {
    return (struct dcprof_stack*)&thread->body[thread->sample.words % (2 * MAX_WORDS) * 8ULL];
}

__noinline int copy_register(struct dcprof_unwind_thread* thread, __u64 reg) {
    __u64 value = 0;
    if (thread && reg < ARCH_REGISTERS &&
        dcprof_unwind_register(ARCH, thread, &thread->frame, reg, &value) == DCPROF_UNWIND_MORE) {
        struct dcprof_stack* stack = copy_of(thread);
        OPAQUE(reg);
        stack->regs[reg % DCPROF_NR_REGS] = value;
        stack->regs_known |= 1ULL << reg;
    }
    return 0;
}

/// Adds block number `block`, up to `end`. An untouched page, as under a large array, is a hole.
/// Returns whether there is more.
__noinline int copy_block(struct dcprof_unwind_thread* thread, __u64 block, __u64 end) {
    if (!thread) {
        return false;
    }
    struct dcprof_stack* stack = copy_of(thread);
    const __u64 first = (stack->base & ~(DCPROF_STACK_BLOCK - 1ULL)) + block * DCPROF_STACK_BLOCK;
    const __u64 from = block == 0 ? stack->base : first;
    const __u64 to = end < first + DCPROF_STACK_BLOCK ? end : first + DCPROF_STACK_BLOCK;
    __u64 at = thread->bytes + (from - stack->base);
    __u64 size = to - from;
    OPAQUE(at);
    OPAQUE(size);
    if (at > DCPROF_BPF_MAX_RECORD || size > DCPROF_STACK_BLOCK) {
        return false;
    }
    if (bpf_probe_read_user(&thread->body[at], size, (void*)from) == 0) {
        stack->nr_bytes = to - stack->base;
    } else {
        stack->holes |= 1ULL << block;
    }
    return to < end;
}

__noinline int add_to_chain(struct dcprof_unwind_thread* thread, __u64 address) {
    __u64 at = thread ? thread->bytes : ~0ULL;
    OPAQUE(at);
    if (thread && at <= DCPROF_BPF_MAX_RECORD) {
        *(__u64*)&thread->body[at & ~7ULL] = address;
        thread->bytes += sizeof address;
    }
    return 0;
}

/// Go leaves a goroutine's stack for the thread's, and only the frame pointer leads from a copy of
/// the one to the other.
static long follow_frame_pointer(__u32 index, struct dcprof_unwind_thread** context) {
    struct dcprof_unwind_thread* thread = *context;
    __u64 record[2];
    if ((thread->frame.fp & 7) != 0 ||
        bpf_probe_read_user(record, sizeof record, (void*)thread->frame.fp) != 0) {
        return 1;
    }
    add_to_chain(thread, record[1]);
    thread->frame.fp = record[0];
    return 0;
}

/// Where the stack that `sp` is in ends, as far as can be known.
static __always_inline __u64 stack_top(struct dcprof_unwind_thread* thread, __u64 sp) {
    const __u64 in_go = dcprof_unwind_go_stack_top(ARCH, thread, copy_of(thread)->regs, sp);
    const __u64 top =
        in_go == ~0ULL && find_mapping(thread, sp) ? found_mapping(thread)->vm_end : in_go;
    const __u64 first = thread->first_sp + ENTRY_SLACK;
    return sp < first && first < top ? first : top;
}

/// Adds a copy that begins at the sample's last frame.
__noinline int hand_over(struct dcprof_unwind_thread* thread) {
    if (!thread) {
        return 0;
    }
    // The recorder may need any register, and only the leaf has them all.
    const bool is_near_leaf =
        thread->frame.sp - stack_pointer(&thread->saved) < globals.stack_bytes / 4;
    const bool is_inexact = (thread->frame.flags & DCPROF_FRAME_SP_INEXACT) != 0;
    if (is_inexact && !is_near_leaf) {
        return 0;
    }
    if (is_inexact || (thread->sample.end == DCPROF_END_COMPLEX_RULE && is_near_leaf)) {
        start_at(thread, thread->words[WORDS_OF_LEAF - 1] & DCPROF_BPF_WORD_VALUE);
        thread->sample.words = WORDS_OF_LEAF;
    } else if (thread->sample.end == DCPROF_END_NO_ROWS) {
        thread->sample.missing_file = thread->span.file;
    }

    struct dcprof_stack* stack = copy_of(thread);
    stack->flags = stack->nr_bytes = stack->nr_mappings = stack->holes = stack->regs_known = 0;
    stack->base = (thread->frame.sp - ARCH_RED_ZONE) & ~7ULL;
    for (__u64 reg = 0; reg < ARCH_REGISTERS; reg++) {
        copy_register(thread, reg);
    }
    thread->sample.flags |= DCPROF_BPF_COPY;
    thread->bytes = 8ULL * thread->sample.words + sizeof *stack;
    if (!is_32bit(&thread->saved) && dcprof_unwind_load_fp(thread, &thread->frame)) {
        struct dcprof_unwind_thread* context = thread;
        add_to_chain(thread, thread->frame.pc);
        bpf_loop(DCPROF_MAX_CHAIN - 1, follow_frame_pointer, &context, 0);
    }
    stack->size = thread->bytes - 8ULL * thread->sample.words;

    const __u64 room =
        DCPROF_BPF_MAX_RECORD - sizeof(struct dcprof_bpf_wait) - thread->bytes - thread->list.bytes;
    const __u64 most = room < globals.stack_bytes ? room : globals.stack_bytes;
    __u64 length = stack_top(thread, thread->frame.sp) - stack->base;
    if (length > most) {
        stack->flags = DCPROF_STACK_CUT;
        length = most;
    }
    const __u64 trimmed = globals.trimmed_bytes;
    if (trimmed != 0 && length > trimmed) {
        stack->flags = DCPROF_STACK_TRIMMED;
        length = trimmed;
    }
    const __u64 end = stack->base + (length & ~7ULL);
    for (__u64 block = 0; block < DCPROF_BPF_MAX_RECORD / DCPROF_STACK_BLOCK + 2; block++) {
        if (!copy_block(thread, block, end)) {
            break;
        }
    }
    thread->bytes += stack->nr_bytes;
    return 0;
}
