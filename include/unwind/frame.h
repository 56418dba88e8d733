/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * What the stepper knows of one frame, and how it reaches the thread's state.
 */
#ifndef DCPROF_UNWIND_FRAME_H
#define DCPROF_UNWIND_FRAME_H

#include "registers.h"

/*
 * The file that includes the stepper defines this structure and these three
 * functions, so that they inline. Each returns false if it cannot give the value.
 * They must be safe for any address, since rows and stacks are untrusted.
 */
struct dcprof_unwind_thread;

/* Eight bytes of the stack. */
static inline bool dcprof_unwind_read(struct dcprof_unwind_thread *thread, __u64 address,
				      __u64 *value);
/* Eight bytes of code, not aligned. Used only around code that has no rule. */
static inline bool dcprof_unwind_read_code(struct dcprof_unwind_thread *thread, __u64 address,
					   __u64 *value);
/* A register as sampled, by DWARF number, which is below DCPROF_UNWIND_*_REGS. */
static inline bool dcprof_unwind_read_register(struct dcprof_unwind_thread *thread,
					       unsigned int reg, __u64 *value);

/* The frame was stopped at pc, by the sample or by a signal; it did not make a call. */
#define DCPROF_FRAME_INTERRUPTED	0x1U
/* No CFI vouches for the frame, so it needs dcprof_unwind_confirm(). */
#define DCPROF_FRAME_GUESSED		0x2U
/* sp is only a lower bound: arm64 may keep its frame record anywhere in the frame. */
#define DCPROF_FRAME_SP_INEXACT		0x4U

/* An address that no thread can read, for a register that unknown code may have changed. */
#define DCPROF_UNWIND_LOST		(~0ULL << 3)

/*
 * Most functions save the frame pointer and rbx, and few callers need them. So a
 * step only notes where they were saved, and costs one read: the return address.
 */
struct dcprof_unwind_frame {
	__u64 pc;
	__u64 sp;
	/* Valid while fp_at is 0. */
	__u64 fp;
	/* Where this frame's registers were saved; 0 while they are as sampled. */
	__u64 fp_at;
	__u64 bx_at;
	/* Where a signal saved the last interrupted frame's registers; 0 for the sample's. */
	__u64 context;
	/* The bits of a return address that are not its authentication code. arm64 only. */
	__u64 address_mask;
	__u32 flags;
};

/* Start at the sampled registers. On arm64, @address_mask is (1 << VA bits) - 1. */
static __always_inline void dcprof_unwind_start(struct dcprof_unwind_frame *frame, __u64 pc,
						__u64 sp, __u64 fp, __u64 address_mask)
{
	frame->pc = pc;
	frame->sp = sp;
	frame->fp = fp;
	frame->fp_at = 0;
	frame->bx_at = 0;
	frame->context = 0;
	frame->address_mask = address_mask;
	frame->flags = DCPROF_FRAME_INTERRUPTED;
}

/*
 * The address by which to find the frame's mapping, row and name. A return
 * address may belong to the next function, so a caller goes by the last byte of
 * its call. An interrupted frame may be at its function's first byte.
 */
static __always_inline __u64 dcprof_unwind_address(const struct dcprof_unwind_frame *frame)
{
	return frame->pc - 1 + (frame->flags & DCPROF_FRAME_INTERRUPTED);
}

/* Where the signal frame at @context keeps @reg. The pc is number DCPROF_UNWIND_*_REGS. */
static __always_inline __u64 dcprof_unwind_context_slot(enum dcprof_unwind_arch arch,
							__u64 context, unsigned int reg)
{
	/* For each register from the lowest digit up, its place in struct sigcontext. */
	const __u64 x86_64_order = 0x76543210fa89becdULL;

	/* A siginfo, the head of a ucontext and the fault address come first. */
	if (arch == DCPROF_UNWIND_ARM64)
		return context + 128 + 176 + 8 + 8ULL * reg;
	/* Only the head of a ucontext does. */
	return context + 40 +
	       8 * (reg < DCPROF_UNWIND_X86_64_REGS ? (x86_64_order >> 4 * reg) & 15 : reg);
}

/* Make frame->fp valid. */
static __always_inline bool dcprof_unwind_load_fp(struct dcprof_unwind_thread *thread,
						  struct dcprof_unwind_frame *frame)
{
	__u64 fp;

	if (!frame->fp_at)
		return true;
	if (!dcprof_unwind_read(thread, frame->fp_at, &fp))
		return false;
	frame->fp = fp;
	frame->fp_at = 0;
	return true;
}

/* A register as the last interrupted frame had it, which is @frame or one that it has called. */
static __always_inline enum dcprof_end
dcprof_unwind_interrupted_register(enum dcprof_unwind_arch arch,
				   struct dcprof_unwind_thread *thread,
				   const struct dcprof_unwind_frame *frame, unsigned int reg,
				   __u64 *value)
{
	if (!frame->context)
		return dcprof_unwind_read_register(thread, reg, value) ? DCPROF_UNWIND_MORE :
									 DCPROF_END_COMPLEX_RULE;
	if (!dcprof_unwind_read(thread, dcprof_unwind_context_slot(arch, frame->context, reg),
				value))
		return DCPROF_END_UNREADABLE;
	return DCPROF_UNWIND_MORE;
}

/*
 * The value of any register in @frame, where it can be known. Assembly may keep its CFA in a
 * scratch register across a call, and then knows that the callee leaves that alone.
 */
static __always_inline enum dcprof_end
dcprof_unwind_register(enum dcprof_unwind_arch arch, struct dcprof_unwind_thread *thread,
		       struct dcprof_unwind_frame *frame, unsigned int reg, __u64 *value)
{
	if (reg == dcprof_unwind_sp_number(arch)) {
		*value = frame->sp;
		return frame->flags & DCPROF_FRAME_SP_INEXACT ? DCPROF_END_NO_RULE :
								DCPROF_UNWIND_MORE;
	}
	if (reg == dcprof_unwind_fp_number(arch)) {
		if (!dcprof_unwind_load_fp(thread, frame))
			return DCPROF_END_UNREADABLE;
		*value = frame->fp;
		return DCPROF_UNWIND_MORE;
	}

	if (arch == DCPROF_UNWIND_X86_64 && reg == DCPROF_UNWIND_X86_64_BX) {
		if (frame->bx_at)
			return dcprof_unwind_read(thread, frame->bx_at, value) ?
				       DCPROF_UNWIND_MORE : DCPROF_END_UNREADABLE;
	} else if (!(frame->flags & DCPROF_FRAME_INTERRUPTED) &&
		   !dcprof_unwind_is_scratch(arch, reg)) {
		return DCPROF_END_COMPLEX_RULE;
	}
	return dcprof_unwind_interrupted_register(arch, thread, frame, reg, value);
}

/* Enter the caller, whose stack pointer is @cfa. */
static __always_inline enum dcprof_end
dcprof_unwind_return(enum dcprof_unwind_arch arch, struct dcprof_unwind_frame *frame, __u64 cfa,
		     __u64 return_address, __u32 flags)
{
	if (arch == DCPROF_UNWIND_ARM64)
		return_address &= frame->address_mask;
	frame->pc = return_address;
	frame->sp = cfa;
	frame->flags = flags;
	/* A null proves no entry point: a false rule finds one as easily. */
	return return_address ? DCPROF_UNWIND_MORE : DCPROF_END_NO_RULE;
}

/* Step from the sigreturn trampoline to the frame that the signal interrupted. */
static __always_inline enum dcprof_end
dcprof_unwind_signal(enum dcprof_unwind_arch arch, struct dcprof_unwind_thread *thread,
		     struct dcprof_unwind_frame *frame)
{
	const unsigned int pc_number = arch == DCPROF_UNWIND_ARM64 ? DCPROF_UNWIND_ARM64_REGS :
								     DCPROF_UNWIND_X86_64_REGS;
	const __u64 context = frame->sp;
	const __u64 pc_at = dcprof_unwind_context_slot(arch, context, pc_number);
	const __u64 sp_at = dcprof_unwind_context_slot(arch, context,
						       dcprof_unwind_sp_number(arch));
	__u64 pc, sp;

	if (frame->flags & DCPROF_FRAME_SP_INEXACT)
		return DCPROF_END_NO_RULE;
	if (!dcprof_unwind_read(thread, pc_at, &pc) || !dcprof_unwind_read(thread, sp_at, &sp))
		return DCPROF_END_UNREADABLE;

	/* Here alone may sp fall: the handler may have run on an alternate stack. */
	frame->pc = pc;
	frame->sp = sp;
	frame->fp_at = dcprof_unwind_context_slot(arch, context, dcprof_unwind_fp_number(arch));
	frame->bx_at = dcprof_unwind_context_slot(arch, context, DCPROF_UNWIND_X86_64_BX);
	frame->context = context;
	frame->flags = DCPROF_FRAME_INTERRUPTED;
	return DCPROF_UNWIND_MORE;
}

#endif /* DCPROF_UNWIND_FRAME_H */
