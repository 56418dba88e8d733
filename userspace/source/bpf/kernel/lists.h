// SPDX-License-Identifier: GPL-2.0-or-later
// BPF's side of the walk in include/lists.
#pragma once

#include "target.h"

/// A CPU spends at most half its time in walks beyond so many steps.
#define LONG_LIST_WALK 32
/// What a list leaves of a record for a copy of the stack.
#define ROOM_FOR_COPY (4 * 1024)

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, DCPROF_LIST_MAX_BOUND);
    __uint(key_size, sizeof(struct dcprof_list_key));
    __uint(value_size, sizeof(struct dcprof_list_layout));
} layouts SEC(".maps");

/// A record has only the start of each text. So new code wakes the recorder, to read the rest.
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 64 * 1024);  // The largest page.
} bell SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, DCPROF_LIST_SEEN_SLOTS);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u64));
} seen_code SEC(".maps");

static inline bool dcprof_list_read(struct dcprof_list_memory* memory, __u64 address, void* to,
                                    __u32 size) {
    return bpf_probe_read_user(to, size, (void*)address) == 0;
}

__noinline int load_word(struct dcprof_list_memory* memory, __u64 object, __u64 offset) {
    if (!memory) {
        return false;
    }
    struct copied_object* copy =
        &memory->objects[object * 0x9e3779b97f4a7c15 >> (64 - OBJECT_BITS)];
    if (offset <= OBJECT_BYTES - 8 && offset % 8 == 0) {
        if (copy->address != object) {
            copy->address =
                dcprof_list_read(memory, object, copy->words, OBJECT_BYTES) ? object : 0;
        }
        if (copy->address != 0) {
            OPAQUE(offset);
            memory->word = *(__u64*)((char*)copy->words + (offset & 0xf8));
            return true;
        }
    }
    return dcprof_list_read(memory, object + offset, &memory->word, sizeof memory->word);
}

static inline bool dcprof_list_load(struct dcprof_list_memory* memory, __u64 object, int offset,
                                    __u64* word) {
    const bool is_there = load_word(memory, object, offset);
    *word = memory->word;
    return is_there;
}

/// Has the record carry the code of the last frame, if that is new.
__noinline int copy_new_code(struct list_state* state, const struct dcprof_list_layout* layout) {
    if (!state || !layout) {
        return 0;
    }
    __u64 frames = state->list.nr_frames;
    __u64 codes = state->list.nr_codes;
    OPAQUE(frames);
    OPAQUE(codes);
    const struct dcprof_list_frame* frame = &state->frames[frames % DCPROF_LIST_MAX_FRAMES];
    const __u64 hash = dcprof_list_seen_hash(layout, frame, state->pid);
    const __u32 slot = hash % DCPROF_LIST_SEEN_SLOTS;
    __u64* seen = bpf_map_lookup_elem(&seen_code, &slot);
    if (seen && frame->proof != 0 && codes < DCPROF_LIST_MAX_CODES &&
        !dcprof_list_was_seen(*seen, hash) &&
        dcprof_list_copy_code(&state->memory, &state->walk.reader, layout, frame,
                              &state->codes[codes])) {
        *seen = dcprof_list_with_seen(*seen, hash);
        state->list.nr_codes++;
    }
    return 0;
}

/// Returns why the walk ends, or DCPROF_UNWIND_MORE.
__noinline int advance_list(struct list_state* state, const struct dcprof_list_layout* layout) {
    if (!state || !layout) {
        return DCPROF_END_UNREADABLE;
    }
    __u64 count = state->list.nr_frames;
    OPAQUE(count);
    struct dcprof_list_frame* frame = &state->frames[count % DCPROF_LIST_MAX_FRAMES];
    const enum dcprof_list_step step =
        dcprof_list_step(&state->memory, layout, &state->walk, frame);
    if (step != DCPROF_LIST_FRAME) {
        return step == DCPROF_LIST_AGAIN   ? DCPROF_UNWIND_MORE
               : step == DCPROF_LIST_WHOLE ? DCPROF_END_OUTERMOST
                                           : DCPROF_END_UNREADABLE;
    }
    copy_new_code(state, layout);
    return ++state->list.nr_frames == state->most_frames || (globals.is_flat && frame->code != 0)
               ? DCPROF_END_DEPTH
               : DCPROF_UNWIND_MORE;
}

struct list_context {
    struct list_state* state;
    const struct dcprof_list_layout* layout;
};

static long walk_list_on(__u32 index, struct list_context* context) {
    struct list_state* state = context->state;
    if (index == LONG_LIST_WALK) {
        const __u64 now = bpf_ktime_get_ns();
        if (now < state->rests_until) {
            state->list.end = DCPROF_END_TIME;
            return true;
        }
        state->deep_since = now;
    }
    state->list.end = advance_list(state, context->layout);
    return state->list.end != DCPROF_UNWIND_MORE;
}

/// Not inlined, so that its key takes none of the stack that the walk needs.
static __noinline const struct dcprof_list_layout* layout_of(struct task_struct* task, __u64 pid) {
    struct dcprof_list_key key = {task->mm->start_code, task->mm->start_stack, task->mm->start_brk};
    const struct dcprof_list_layout* common = bpf_map_lookup_elem(&layouts, &key);
    if (!common) {
        return NULL;
    }
    key.pid = pid;
    return bpf_map_lookup_elem(&layouts, &key) ?: common;
}

/// Walks the current task's list, after its native stack and before that is copied.
__noinline int walk_list(struct dcprof_unwind_thread* thread) {
    struct task_struct* task = bpf_get_current_task_btf();
    if (!thread || !task->mm) {
        return 0;
    }
    const struct dcprof_list_layout* layout = layout_of(task, process_number(task));
    if (!layout) {
        return 0;
    }
    struct list_state* state = &thread->list;
    state->list =
        (struct dcprof_list){.label = layout->label,
                             .nr_stack_pointers = thread->sample.words != 0 ? thread->frames : 0};
    const __u64 fixed = dcprof_list_size(&state->list) + sizeof state->codes;
    const __u64 fit = (DCPROF_BPF_MAX_RECORD - ROOM_FOR_COPY - thread->bytes - fixed) /
                      sizeof(struct dcprof_list_frame);
    state->most_frames = fit < DCPROF_LIST_MAX_FRAMES ? fit : DCPROF_LIST_MAX_FRAMES;
    state->deep_since = 0;
    state->pid = task->tgid;
#pragma unroll
    for (int index = 0; index < 1 << OBJECT_BITS; index++) {
        state->memory.objects[index].address = 0;
    }
    dcprof_list_start(&state->memory, layout, &state->walk, thread_pointer(task),
                      task->pid == task->tgid);
    struct list_context context = {state, layout};
    bpf_loop(DCPROF_LIST_MAX_STEPS, walk_list_on, &context, 0);
    if (state->deep_since != 0) {
        state->rests_until = 2 * bpf_ktime_get_ns() - state->deep_since;
    }
    if (state->walk.has_thread) {
        state->list.state = state->walk.state;
        state->list.end =
            state->list.end != DCPROF_UNWIND_MORE ? state->list.end : DCPROF_END_DEPTH;
        state->bytes = dcprof_list_size(&state->list);
    }
    return 0;
}

__noinline int append(struct dcprof_unwind_thread* thread, __u64 from, __u64 size) {
    if (!thread) {
        return 0;
    }
    // The verifier adds up the largest place and the largest size, so it goes in blocks.
    for (__u64 done = 0; done < size && done < DCPROF_BPF_MAX_RECORD; done += DCPROF_STACK_BLOCK) {
        __u64 at = thread->bytes + done;
        __u64 part = size - done < DCPROF_STACK_BLOCK ? size - done : DCPROF_STACK_BLOCK;
        OPAQUE(at);
        OPAQUE(part);
        if (at <= DCPROF_BPF_MAX_RECORD && part <= DCPROF_STACK_BLOCK) {
            bpf_probe_read_kernel(&thread->body[at], part, (void*)(from + done));
        }
    }
    thread->bytes += size;
    return 0;
}

/// Adds the list to the record, if there is one.
__noinline int append_list(struct dcprof_unwind_thread* thread) {
    if (!thread || thread->list.bytes == 0) {
        return 0;
    }
    struct list_state* state = &thread->list;
    const __u64 frames = state->list.nr_frames * sizeof(struct dcprof_list_frame);
    const __u64 codes = state->list.nr_codes * sizeof(struct dcprof_list_code);
    __u64 address = (__u64)state;
    // Through memory, which makes a plain number of it.
    state->walk.reader.words[0] = address;
    address = *(volatile __u64*)state->walk.reader.words;
    thread->sample.flags |= DCPROF_BPF_LIST;
    thread->sample.list_at = thread->bytes;
    append(thread, address + __builtin_offsetof(struct list_state, list),
           state->bytes - frames - codes);
    append(thread, address + __builtin_offsetof(struct list_state, frames), frames);
    append(thread, address + __builtin_offsetof(struct list_state, codes), codes);
    if (codes != 0 && !globals.has_new_code) {
        globals.has_new_code = true;
        __u64 nothing = 0;
        if (globals.may_ring) {
            bpf_ringbuf_output(&bell, &nothing, sizeof nothing, BPF_RB_FORCE_WAKEUP);
        }
    }
    return 0;
}
