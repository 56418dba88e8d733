// SPDX-License-Identifier: GPL-2.0-or-later
// The maps, and what a CPU keeps while it makes a sample.
//
// All of a walk's state lies in a map, of whose contents the verifier assumes nothing. So it looks
// at a step once, however long the walk. It looks at a function that is not static once too,
// wherever that is called. Such a function returns a number, and must test its pointers.
#pragma once

#include "arch.h"
#include "list_state.h"
#include "shared.h"
#include "unwind/frame.h"

#define RECENT_SPANS 8
#define RECENT_ROW_BITS 12
#define WINDOW_BYTES 512
#define NO_WINDOW 8
#define MAX_WORDS (2 * DCPROF_BPF_MAX_FRAMES)

/// Keeps the compiler from doing away with a bound that the verifier needs.
#define OPAQUE(value) asm volatile("" : "+r"(value))

/// An executable mapping.
struct span {
    __u64 start;
    __u64 size;
    __u64 file_start;  ///< The address at which the file would begin.
    __u64 file;        ///< Its key in the map of files.
    __u64 table;
};

/// An address space, for as long as no mapping changes.
struct space_version {
    __u64 mm;
    __u64 process;
    __u64 changes;
};

struct recent_row {
    __u64 key;
    struct dcprof_unwind_row row;
    __u64 unused;  ///< Makes the size a power of two.
};

struct dcprof_unwind_thread {
    __u64 result;  ///< Of the last function that is not static.
    struct saved_registers saved;
    __u64 registers[DCPROF_NR_REGS];
    struct dcprof_unwind_frame frame;
    __u64 frames;
    __u64 deep_since;   ///< When this walk became a deep one, or 0.
    __u64 rests_until;  ///< No walk may be deep before then.

    /// A piece of the stack. Reading it costs little more than reading a word does.
    __u64 window_at;
    __u64 window[WINDOW_BYTES / 8];

    struct space_version version;
    __u64 root;  ///< Of the tree of mappings.
    __u64 vdso;
    __u64 text_start;
    __u64 text_end;
    __u64 first_sp;
    __u64 node[32];  ///< A node of the tree, or a mapping.
    struct span span;
    struct span spans[RECENT_SPANS];
    __u64 spans_found;

    struct dcprof_unwind_row row;
    struct recent_row rows[1 << RECENT_ROW_BITS];

    struct list_state list;

    __u64 bytes;  ///< Of the record so far.
    struct dcprof_bpf_sample sample;
    union {
        __u64 words[MAX_WORDS];
        /// With room for one block more than is ever sent.
        __u8 body[DCPROF_BPF_MAX_RECORD + DCPROF_STACK_BLOCK];
    };
};

struct dcprof_bpf_globals globals;

/// For each context and CPU. A per-CPU array could not have values so large.
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct dcprof_unwind_thread));
} threads SEC(".maps");

/// For each event and CPU.
struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} outputs SEC(".maps");

/// The number of each file's table.
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, DCPROF_BPF_MAX_FILES);
    __uint(key_size, sizeof(__u64));
    __uint(value_size, sizeof(__u32));
} files SEC(".maps");

struct table {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_INNER_MAP | BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct dcprof_unwind_row));
};

struct {
    __uint(type, BPF_MAP_TYPE_HASH_OF_MAPS);
    __uint(max_entries, DCPROF_BPF_MAX_TABLES);
    __uint(key_size, sizeof(__u32));
    __array(values, struct table);
} tables SEC(".maps");
