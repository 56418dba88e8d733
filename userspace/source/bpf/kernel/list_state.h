// SPDX-License-Identifier: GPL-2.0-or-later
// What a CPU keeps while it walks an interpreter's lists.
#pragma once

#include "lists/record.h"
#include "lists/walk.h"
#include "shared.h"

struct dcprof_list_memory {
    __u64 unused;  ///< It is always the current task's.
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
