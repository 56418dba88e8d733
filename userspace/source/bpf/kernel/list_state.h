// SPDX-License-Identifier: GPL-2.0-or-later
// What a CPU keeps while it walks an interpreter's lists.
#pragma once

#define DCPROF_LIST_SEPARATE __noinline

#include "lists/record.h"
#include "lists/walk.h"
#include "shared.h"

#define OBJECT_BITS 3
#define OBJECT_BYTES 160

/// It is always the current task's. Reading the start of an object costs little more than reading
/// a word does, so a walk keeps a few.
struct dcprof_list_memory {
    __u64 word;  ///< The last that was loaded.
    struct copied_object {
        __u64 address;
        __u64 words[OBJECT_BYTES / 8];
    } objects[1 << OBJECT_BITS];
    __u64
        spare[(256 - OBJECT_BYTES) / 8];  ///< For the verifier, which knows only an offset's mask.
};

struct list_state {
    struct dcprof_list_memory memory;
    struct dcprof_list_walk walk;
    __u64 most_frames;
    __u64 deep_since;   ///< When this walk became a long one, or 0.
    __u64 rests_until;  ///< No walk may be long before then.
    __u64 pid;
    __u64 bytes;  ///< That it will add to the record; 0 if there is no list.

    struct dcprof_list list;
    __u64 stack_pointers[DCPROF_BPF_MAX_FRAMES];
    struct dcprof_list_frame frames[DCPROF_LIST_MAX_FRAMES];
    struct dcprof_list_code codes[DCPROF_LIST_MAX_CODES];
};
