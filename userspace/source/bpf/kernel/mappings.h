// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the mapping of an address in the kernel's own tree, so that a process can be walked from
// its first instruction on, and the recorder need not keep a copy of each address space up to date.
//
// bpf_find_vma() serves only once in an interrupt, so this takes no lock, and may read a node that
// is being changed or freed. That cannot fault, and what it finds is only a hint: the recorder
// names each frame from perf's records of mappings, and cuts the stack where the two disagree.
#pragma once

#include "state.h"

#define MAPLE_LEAF 1
#define MAPLE_GAPS 3  ///< A node with room for the sizes of its gaps, and so fewer slots.
#define MAPLE_HEIGHT 8

/// The slot for `address` in the node that has been read: a parent, the pivots, and one slot more.
static __always_inline __u64 slot_for(const __u64* node, __u64 address, const int pivots) {
#pragma unroll
    for (int index = 0; index < pivots; index++) {
        if (node[1 + index] >= address) {
            return node[1 + pivots + index];
        }
    }
    return node[1 + 2 * pivots];
}

/// Replaces the pointer in `result` by that of its child for `address`. Returns the node's type.
__noinline int descend(struct dcprof_unwind_thread* thread, __u64 address) {
    if (!thread || bpf_probe_read_kernel(thread->node, sizeof thread->node,
                                         (void*)(thread->result & ~255ULL)) != 0) {
        return 0;
    }
    const int type = (thread->result >> 3) & 15;
    thread->result = type == MAPLE_GAPS ? slot_for(thread->node, address, 9)
                                        : slot_for(thread->node, address, 15);
    return type;
}

static __always_inline const struct vm_area_struct* found_mapping(
    const struct dcprof_unwind_thread* thread) {
    return (const struct vm_area_struct*)thread->node;
}

/// Returns whether found_mapping() is then that of `address`.
__noinline int find_mapping(struct dcprof_unwind_thread* thread, __u64 address) {
    const __u32 size = bpf_core_type_size(struct vm_area_struct);
    if (!thread) {
        return false;
    }
    thread->result = thread->root;
    for (int level = 0; level < MAPLE_HEIGHT; level++) {
        const int type = descend(thread, address);
        if (type == MAPLE_LEAF) {
            const struct vm_area_struct* vma = found_mapping(thread);
            return bpf_probe_read_kernel(thread->node,
                                         size < sizeof thread->node ? size : sizeof thread->node,
                                         (void*)thread->result) == 0 &&
                   (__u64)vma->vm_mm == thread->version.mm && address >= vma->vm_start &&
                   address < vma->vm_end;
        }
        if (type == 0 || type > MAPLE_GAPS) {
            break;
        }
    }
    return false;
}

static __always_inline __u64 mix(__u64 hash, __u64 value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

static __always_inline __u64 time_of_change(const struct inode* inode) {
    const struct inode___6_7* middle = (const void*)inode;
    const struct inode___6_1* old = (const void*)inode;
    if (bpf_core_field_exists(inode->i_mtime_nsec)) {
        return BPF_CORE_READ(inode, i_mtime_sec) << 30 | BPF_CORE_READ(inode, i_mtime_nsec);
    }
    if (bpf_core_field_exists(middle->__i_mtime)) {
        return BPF_CORE_READ(middle, __i_mtime.tv_sec) << 30 |
               BPF_CORE_READ(middle, __i_mtime.tv_nsec);
    }
    return BPF_CORE_READ(old, i_mtime.tv_sec) << 30 | BPF_CORE_READ(old, i_mtime.tv_nsec);
}

/// A number for one version of one file. The inode's address tells the snapshots of btrfs apart.
static __always_inline __u64 key_of(const struct file* file) {
    const struct inode* inode = BPF_CORE_READ(file, f_inode);
    __u64 address = (__u64)inode;
    return mix(mix(mix(address, BPF_CORE_READ(inode, i_ino)), BPF_CORE_READ(inode, i_size)),
               time_of_change(inode)) |
           DCPROF_COOKIE_FIRST;
}

/// Sets the thread's span. Returns false if the address is known not to be code. Where no mapping
/// is found the span has no table, which leaves the matter to the recorder.
__noinline int find_span(struct dcprof_unwind_thread* thread, __u64 address) {
    if (!thread) {
        return false;
    }
#pragma unroll
    for (__u64 index = 0; index < RECENT_SPANS; index++) {
        if (index < thread->spans_found &&
            address - thread->spans[index].start < thread->spans[index].size) {
            thread->span = thread->spans[index];
            return true;
        }
    }
    struct span* span = &thread->span;
    *span = (struct span){.table = DCPROF_BPF_MISSING};
    if (!find_mapping(thread, address)) {
        return true;
    }
    const struct vm_area_struct* vma = found_mapping(thread);
    if ((vma->vm_flags & VM_EXEC) == 0) {
        return false;
    }
    span->file_start = span->start = vma->vm_start;
    span->size = vma->vm_end - vma->vm_start;
    if (vma->vm_file) {
        span->file_start -= vma->vm_pgoff << globals.page_shift;
        span->file = key_of(vma->vm_file);
    } else if (span->start == thread->vdso) {
        span->file = DCPROF_COOKIE_VDSO;
    } else {
        span->table = DCPROF_BPF_GENERATED;
    }
    const __u64 key = span->file;  // Linux 6.1 takes a key only from the stack.
    const __u32* table = key != 0 ? bpf_map_lookup_elem(&files, &key) : NULL;
    if (table) {
        span->table = *table;
    }
    thread->spans[thread->spans_found++ % RECENT_SPANS] = *span;
    return true;
}

/// Makes the current task's memory the one to search. From Linux 6.4 on a counter tells whether its
/// mappings have changed, and until they do the spans are kept.
static __always_inline void enter_space(struct dcprof_unwind_thread* thread,
                                        const struct task_struct* task) {
    const struct mm_struct* mm = task->mm;
    const struct mm_struct___6_4* middle = (const void*)mm;
    struct space_version now = {(__u64)mm, task->group_leader->start_time + task->self_exec_id};
    if (bpf_core_field_exists(mm->mm_lock_seq.sequence)) {
        now.changes = mm->mm_lock_seq.sequence;
    } else if (bpf_core_field_exists(middle->mm_lock_seq)) {
        now.changes = (__u32)middle->mm_lock_seq;
    } else {
        now.changes = (__u32)(thread->version.changes + 1);
    }
    now.changes |= (__u64)globals.epoch << 32;
    thread->root = (__u64)mm->mm_mt.ma_root;
    if (now.mm != thread->version.mm || now.process != thread->version.process ||
        now.changes != thread->version.changes) {
        thread->version = now;
        thread->spans_found = 0;
        thread->vdso = (__u64)mm->context.vdso;
        thread->text_start = mm->start_code;
        thread->text_end = mm->end_code;
        thread->first_sp = mm->start_stack;
    }
}
