// SPDX-License-Identifier: GPL-2.0-or-later
// Looks rows up in the recorder's tables, with the search of include/unwind/table.h.
#pragma once

#include "state.h"

/// Entry number `index` of a table, which the verifier wants to be there in any case.
static __always_inline const void* entry_of(const void* table, __u32 index) {
    static const struct dcprof_unwind_row none = {};
    const void* entry = bpf_map_lookup_elem((void*)table, &index);
    return entry ? entry : &none;
}

static __always_inline __u32 bucket_of(const void* table, __u64 index_at, __u64 bucket) {
    return ((const __u32*)entry_of(table, index_at + bucket / 4))[bucket % 4];
}

// `rows` is the map, and `index` the number of the entry at which the index begins.
#define DCPROF_UNWIND_ROW(table, n) \
    ((const struct dcprof_unwind_row*)entry_of((table)->rows, 1 + (n)))
#define DCPROF_UNWIND_BUCKET(table, n) bucket_of((table)->rows, (__u64)(table)->index, n)

#include "unwind/table.h"

/// Puts the row for `key`, a table's number above an offset, in the thread's `row`. Returns false
/// if the table is not there.
__noinline int search_row(struct dcprof_unwind_thread* thread, __u64 key) {
    const __u32 number = key >> 32;
    const void* map = bpf_map_lookup_elem(&tables, &number);
    if (!thread || !map) {
        return false;
    }
    const struct dcprof_bpf_table_head* head = entry_of(map, 0);
    const struct dcprof_unwind_table table = {map, (const void*)(__u64)head->index_at, head->first,
                                              head->span, head->shift};
    thread->row = *dcprof_unwind_find(&table, (__u32)key);
    return true;
}

/// Most callers of a sample were callers of the last few too, so recent rows are kept.
static __always_inline struct recent_row* recent_row(struct dcprof_unwind_thread* thread,
                                                     __u64 key) {
    return &thread->rows[(__u32)key * 0x61c88647U >> (32 - RECENT_ROW_BITS)];
}

/// As search_row(), for an address in the thread's span.
static __always_inline bool find_row(struct dcprof_unwind_thread* thread, __u64 address) {
    const __u64 offset = address - thread->span.file_start;
    const __u64 key = thread->span.table << 32 | (offset >> 32 == 0 ? offset : ~0U);
    struct recent_row* recent = recent_row(thread, key);
    if (recent->key == key) {
        thread->row = recent->row;
        return true;
    }
    if (!search_row(thread, key)) {
        return false;
    }
    *recent = (struct recent_row){key, thread->row};
    return true;
}
