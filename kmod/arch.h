/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that differs between x86-64 and arm64: registers, the vDSO and the kernel's
 * call chain. Safe in any context.
 */
#ifndef DCPROF_ARCH_H
#define DCPROF_ARCH_H

#include <linux/mm_types.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/stacktrace.h>
#include <linux/uaccess.h>

#include <unwind/rows.h>

#define DCPROF_MAX_KERNEL_FRAMES	127

#if defined(CONFIG_X86_64)

#include <asm/unwind.h>
#include <asm/vdso.h>

#define DCPROF_ARCH		DCPROF_UNWIND_X86_64
#define DCPROF_ARCH_NR_REGS	DCPROF_UNWIND_X86_64_REGS
/* Below the stack pointer, where an epilogue's rules may still point. */
#define DCPROF_ARCH_RED_ZONE	128

static inline bool dcprof_arch_is_32bit(struct pt_regs *regs)
{
	return !user_64bit_mode(regs);
}

static inline unsigned long dcprof_arch_fp(struct pt_regs *regs)
{
	return regs->bp;
}

static inline unsigned long dcprof_arch_thread_pointer(void)
{
	return current->thread.fsbase;
}

/* Where a 32-bit frame keeps the pair (frame pointer, return address). */
static inline u32 dcprof_arch_record32(u32 fp)
{
	return fp;
}

static inline bool dcprof_arch_is_entering_syscall(void)
{
	return false;
}

static inline u64 dcprof_arch_code_mask(void)
{
	return U64_MAX;
}

/* A register by its DWARF number, which is below DCPROF_ARCH_NR_REGS. */
static inline u64 dcprof_arch_register(struct pt_regs *regs, unsigned int number)
{
#define AT(name) offsetof(struct pt_regs, name)
	static const u8 offsets[DCPROF_ARCH_NR_REGS] = {
		AT(ax), AT(dx), AT(cx), AT(bx), AT(si), AT(di), AT(bp), AT(sp),
		AT(r8), AT(r9), AT(r10), AT(r11), AT(r12), AT(r13), AT(r14), AT(r15),
	};
#undef AT

	return *(u64 *)((void *)regs + offsets[number]);
}

/* The size of the vDSO of @mm, or 0 if only its mapping can tell. */
static inline unsigned long dcprof_arch_vdso_size(struct mm_struct *mm)
{
	const struct vdso_image *image = READ_ONCE(mm->context.vdso_image);

	return image ? image->size : 0;
}

/*
 * Whether an NMI that came in the kernel, at @regs, may walk from the current task's
 * @saved registers. They are whole once the entry code has pushed the last of them, or
 * has let interrupts in. And the scheduler loads the next task's memory before that
 * task is current; copy_from_user_nmi() then refuses.
 */
static inline bool dcprof_arch_nmi_may_walk(struct pt_regs *regs, struct pt_regs *saved)
{
	const unsigned long stack = (unsigned long)task_stack_page(current);
	u8 byte;

	if (!(regs->flags & X86_EFLAGS_IF) && regs->sp - stack > (unsigned long)saved - stack &&
	    hardirq_count() == HARDIRQ_OFFSET && !in_serving_softirq())
		return false;
	return !copy_from_user_nmi(&byte, (const void __user *)saved->sp, sizeof(byte));
}

/* Fill @chain, which has DCPROF_MAX_KERNEL_FRAMES places, from kernel-mode @regs. */
static inline unsigned int dcprof_arch_kernel_chain(struct pt_regs *regs, u64 *chain)
{
	struct unwind_state state;
	unsigned int count = 1;

	/* Given registers, the unwinder starts at their caller. */
	chain[0] = regs->ip;
	for (unwind_start(&state, current, regs, NULL);
	     !unwind_done(&state) && count < DCPROF_MAX_KERNEL_FRAMES; unwind_next_frame(&state)) {
		chain[count] = unwind_get_return_address(&state);
		if (!chain[count])
			break;
		count++;
	}
	return count;
}

#elif defined(CONFIG_ARM64)

#include <asm/esr.h>

#define DCPROF_ARCH		DCPROF_UNWIND_ARM64
#define DCPROF_ARCH_NR_REGS	DCPROF_UNWIND_ARM64_REGS
/* Go keeps its caller's frame pointer just below the stack pointer. */
#define DCPROF_ARCH_RED_ZONE	16

static inline bool dcprof_arch_is_32bit(struct pt_regs *regs)
{
	return compat_user_mode(regs);
}

static inline unsigned long dcprof_arch_fp(struct pt_regs *regs)
{
	return compat_user_mode(regs) ? regs->compat_fp : regs->regs[29];
}

/* GCC's frame pointer in ARM code points at the saved link register. */
static inline u32 dcprof_arch_record32(u32 fp)
{
	return fp - 4;
}

/*
 * Interrupts are let in before a system call's number is saved. Until then only the cause
 * of this CPU's last synchronous exception shows it, which any fault would replace.
 */
static inline bool dcprof_arch_is_entering_syscall(void)
{
	return !softirq_count() && ESR_ELx_EC(read_sysreg(esr_el1)) == ESR_ELx_EC_SVC64;
}

static inline unsigned long dcprof_arch_thread_pointer(void)
{
	return read_sysreg(tpidr_el0);
}

static inline u64 dcprof_arch_code_mask(void)
{
	return BIT_ULL(vabits_actual) - 1;
}

static inline u64 dcprof_arch_register(struct pt_regs *regs, unsigned int number)
{
	return number == DCPROF_UNWIND_ARM64_SP ? regs->sp : regs->regs[number];
}

static inline unsigned long dcprof_arch_vdso_size(struct mm_struct *mm)
{
	return 0;
}

/*
 * The entry code masks NMIs too, so the saved registers are whole. But the scheduler
 * loads the next task's memory before that task is current.
 */
static inline bool dcprof_arch_nmi_may_walk(struct pt_regs *regs, struct pt_regs *saved)
{
	/* Without the ASID and the CnP bit, whose names differ between kernels. */
	const u64 loaded = read_sysreg(ttbr0_el1) & GENMASK_ULL(47, 1);

	return loaded == phys_to_ttbr(virt_to_phys(current->mm->pgd));
}

/*
 * A module can only unwind from its own frame. The exception's frame record holds
 * the interrupted pc, so the sample's chain starts where that appears.
 */
static inline unsigned int dcprof_arch_kernel_chain(struct pt_regs *regs, u64 *chain)
{
	unsigned int count, first = 0;

	count = stack_trace_save((unsigned long *)chain, DCPROF_MAX_KERNEL_FRAMES, 0);
	while (first < count && chain[first] != regs->pc)
		first++;
	if (first == count) {
		chain[0] = regs->pc;
		return 1;
	}
	memmove(chain, chain + first, (count - first) * sizeof(*chain));
	return count - first;
}

#endif

#endif /* DCPROF_ARCH_H */
