// SPDX-License-Identifier: GPL-2.0-or-later
// All that differs between x86-64 and arm64. Saved registers are laid out as ptrace(2) has them.
#pragma once

#include "types.h"
#include "unwind/rows.h"

#if defined(DCPROF_BPF_x86_64)

#define ARCH DCPROF_UNWIND_X86_64
#define ARCH_REGISTERS DCPROF_UNWIND_X86_64_REGS
#define ARCH_RED_ZONE 128

struct saved_registers {
    __u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
    __u64 orig_ax, pc, cs, flags, sp, ss;
};

static __always_inline bool is_user_mode(const struct saved_registers* saved) {
    return (saved->cs & 3) != 0;
}

static __always_inline bool is_32bit(const struct saved_registers* saved) {
    return (__u16)saved->cs == 0x23;
}

static __always_inline __u64 stack_pointer(const struct saved_registers* saved) {
    return saved->sp;
}

static __always_inline __u64 thread_pointer(const struct task_struct* task) {
    return task->thread.fsbase;
}

static __always_inline bool is_in_syscall(const struct saved_registers* saved,
                                          const struct pt_regs* original) {
    return (int)saved->orig_ax != -1;
}

static __always_inline int native_syscall(const struct pt_regs* saved) {
    // From Linux 6.9 on, cs is a member of 16 bits.
    return (__u16)BPF_CORE_READ_BITFIELD_PROBED(saved, cs) == 0x23 ? -1 : (int)saved->orig_ax;
}

static __always_inline __u64 first_argument(const struct pt_regs* saved) {
    return saved->di;
}

static __always_inline bool may_be_interrupt_from_user(const struct pt_regs* saved) {
    return (int)saved->orig_ax == -1;
}

/// Whether an NMI came at `now` while the entry code had yet to save all registers at `original`.
/// It is then on the user's stack, on the CPU's entry stack, or within those registers.
static __always_inline bool is_saving_registers(const struct saved_registers* now, __u64 original) {
    const __u64 sp = now->sp;
    return (now->flags & 0x200) == 0 &&
           ((__s64)sp >= 0 || sp >> 39 == 0x1fffffc || sp - original - 1 < 256);
}

/// The kernel itself refuses to read user memory then.
static __always_inline bool is_switching_memory(const struct task_struct* task) {
    return false;
}

static __always_inline void number_registers(const struct saved_registers* saved, __u64* to) {
    to[0] = saved->ax, to[1] = saved->dx, to[2] = saved->cx, to[3] = saved->bx;
    to[4] = saved->si, to[5] = saved->di, to[6] = saved->bp, to[7] = saved->sp;
    to[8] = saved->r8, to[9] = saved->r9, to[10] = saved->r10, to[11] = saved->r11;
    to[12] = saved->r12, to[13] = saved->r13, to[14] = saved->r14, to[15] = saved->r15;
}

#elif defined(DCPROF_BPF_aarch64)

#define ARCH DCPROF_UNWIND_ARM64
#define ARCH_REGISTERS DCPROF_UNWIND_ARM64_REGS
/// Go keeps its caller's frame pointer just below the stack pointer.
#define ARCH_RED_ZONE 16

struct saved_registers {
    __u64 x[31], sp, pc, state;
};

static __always_inline bool is_user_mode(const struct saved_registers* saved) {
    return (saved->state & 0xf) == 0;
}

static __always_inline bool is_32bit(const struct saved_registers* saved) {
    return (saved->state & 0x10) != 0;
}

static __always_inline __u64 stack_pointer(const struct saved_registers* saved) {
    return is_32bit(saved) ? saved->x[13] : saved->sp;
}

/// As of its last switch. A new program sets it without the kernel.
static __always_inline __u64 thread_pointer(const struct task_struct* task) {
    return task->thread.uw.tp_value;
}

static __always_inline bool is_in_syscall(const struct saved_registers* saved,
                                          const struct pt_regs* original) {
    return original->syscallno != -1;
}

static __always_inline int native_syscall(const struct pt_regs* saved) {
    return (saved->pstate & 0x10) != 0 ? -1 : saved->syscallno;
}

static __always_inline __u64 first_argument(const struct pt_regs* saved) {
    return saved->orig_x0;
}

static __always_inline bool may_be_interrupt_from_user(const struct pt_regs* saved) {
    return false;
}

/// The entry code masks NMIs too.
static __always_inline bool is_saving_registers(const struct saved_registers* now, __u64 original) {
    return false;
}

/// Whether an NMI came after the scheduler chose the next task, whose memory may be loaded by now.
static __always_inline bool is_switching_memory(const struct task_struct* task) {
    return bpf_core_field_exists(task->se.cfs_rq) &&
           BPF_CORE_READ(task, se.cfs_rq, rq, curr) != task;
}

static __always_inline void number_registers(const struct saved_registers* saved, __u64* to) {
    __builtin_memcpy(to, saved, ARCH_REGISTERS * sizeof *to);
}

#endif
