// SPDX-License-Identifier: GPL-2.0-or-later
// The few fields of the kernel's structures that the programs read. libbpf finds their places when
// it loads them. A name that ends in ___VERSION is the same structure, as that Linux has it.
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define VM_EXEC 0x4
/// Threads that never run in user mode: the kernel's own, and those of io_uring and vhost.
#define PF_NO_USER (0x200000 | 0x10 | 0x4000)

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct timespec64 {
    __s64 tv_sec;
    long tv_nsec;
};

struct inode {
    __u64 i_ino;
    __s64 i_size;
    __s64 i_mtime_sec;
    __u32 i_mtime_nsec;
};

struct inode___6_7 {
    struct timespec64 __i_mtime;
};

struct inode___6_1 {
    struct timespec64 i_mtime;
};

struct file {
    struct inode* f_inode;
};

struct maple_tree {
    void* ma_root;
};

typedef struct {
    void* vdso;
} mm_context_t;

typedef struct seqcount {
    unsigned sequence;
} seqcount_t;

struct mm_struct {
    struct maple_tree mm_mt;
    seqcount_t mm_lock_seq;
    unsigned long start_code;
    unsigned long end_code;
    unsigned long start_brk;
    unsigned long start_stack;
    mm_context_t context;
};

struct mm_struct___6_4 {
    int mm_lock_seq;
};

struct vm_area_struct {
    unsigned long vm_start;
    unsigned long vm_end;
    struct mm_struct* vm_mm;
    unsigned long vm_flags;
    unsigned long vm_pgoff;
    struct file* vm_file;
};

struct ns_common {
    unsigned inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace* ns;
};

struct pid {
    unsigned level;
    struct upid numbers[1];
};

typedef struct {
    __u32 val;
} kuid_t;

struct cred {
    kuid_t euid;
};

struct thread_struct {
    unsigned long fsbase;  ///< x86-64's.
    struct {
        unsigned long tp_value;
    } uw;  ///< arm64's.
};

struct task_struct;

struct rq {
    struct task_struct* curr;
};

struct cfs_rq {
    struct rq* rq;
};

struct sched_entity {
    struct cfs_rq* cfs_rq;
};

struct task_struct {
    struct sched_entity se;
    unsigned flags;
    int on_cpu;
    struct mm_struct* mm;
    unsigned in_execve : 1;
    unsigned in_iowait : 1;
    int pid;
    int tgid;
    struct task_struct* group_leader;
    struct pid* thread_pid;
    __u64 start_time;
    const struct cred* real_cred;  ///< The other is swapped while it is in an overlay.
    __u64 self_exec_id;
    struct thread_struct thread;
};

struct pt_regs {
    // x86-64's.
    unsigned long di;
    unsigned long orig_ax;
    unsigned long cs;
    // arm64's.
    __u64 pstate;
    __u64 orig_x0;
    __s32 syscallno;
};

#pragma clang attribute pop
