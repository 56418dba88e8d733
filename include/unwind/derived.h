/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * The step for the rules that come from a study of the code, and not from CFI.
 *
 * Two of them are for Go, whose runtime leaves a goroutine's stack for the thread's
 * own. The runtime finds its way back through its records of the two, and so do these.
 */
#ifndef DCPROF_UNWIND_DERIVED_H
#define DCPROF_UNWIND_DERIVED_H

#include "frame.h"

/* Offsets in Go's record of a goroutine, which it calls g. They are the same since Go 1.4. */
#define DCPROF_GO_STACK_TOP	8
#define DCPROF_GO_THREAD	48
#define DCPROF_GO_SAVED_SP	56
/* In its record of a thread, from Go 1.17 to 1.20: the goroutine that the thread runs. */
#define DCPROF_GO_CURRENT	192
/* Go code has its goroutine's record in x28 or r14. */
#define DCPROF_GO_REGISTER(arch) ((arch) == DCPROF_UNWIND_ARM64 ? 28 : 14)

/*
 * A callback may move the goroutine's stack, so Go keeps the goroutine and how deep it was.
 * Where there was no need to switch, it keeps a null and the stack pointer itself.
 */
static __always_inline bool dcprof_unwind_go_cgo(enum dcprof_unwind_arch arch,
						 struct dcprof_unwind_thread *thread, __u64 slot,
						 __u64 *sp)
{
	__u64 goroutine, top;

	if (!dcprof_unwind_read(thread, slot, &goroutine) ||
	    !dcprof_unwind_read(thread, arch == DCPROF_UNWIND_ARM64 ? slot + 8 : slot - 8, sp))
		return false;
	if (!goroutine)
		return true;
	if (!dcprof_unwind_read(thread, goroutine + DCPROF_GO_STACK_TOP, &top))
		return false;
	*sp = top - *sp;
	return true;
}

/*
 * Where a copy from @sp can end, if that is on the stack of the goroutine whose record is
 * in @registers; else ~0. Such a stack lies in the heap, and its size is a power of two.
 */
static __always_inline __u64 dcprof_unwind_go_stack_top(enum dcprof_unwind_arch arch,
							struct dcprof_unwind_thread *thread,
							const __u64 *registers, __u64 sp)
{
	const __u64 record = registers[DCPROF_GO_REGISTER(arch)];
	__u64 low, top;

	if (!dcprof_unwind_read(thread, record, &low) ||
	    !dcprof_unwind_read(thread, record + DCPROF_GO_STACK_TOP, &top) ||
	    sp <= low || sp >= top || low % 2048 || ((top - low) & (top - low - 1)))
		return ~0ULL;
	return top;
}

/* The record of a thread's own stack says where we began. */
static __always_inline bool dcprof_unwind_go_system_stack(enum dcprof_unwind_arch arch,
							  struct dcprof_unwind_thread *thread,
							  const struct dcprof_unwind_frame *frame,
							  __u64 *sp)
{
	const unsigned int reg = DCPROF_GO_REGISTER(arch);
	__u64 record;

	return dcprof_unwind_interrupted_register(arch, thread, frame, reg, &record) ==
		       DCPROF_UNWIND_MORE &&
	       dcprof_unwind_read(thread, record + DCPROF_GO_SAVED_SP, sp) && *sp == frame->sp &&
	       dcprof_unwind_read(thread, record + DCPROF_GO_THREAD, &record) &&
	       dcprof_unwind_read(thread, record + DCPROF_GO_CURRENT, &record) &&
	       dcprof_unwind_read(thread, record + DCPROF_GO_SAVED_SP, sp);
}

static __always_inline void dcprof_unwind_note_slot(__u64 *saved_at, __s8 slot, __u64 anchor)
{
	if (slot)
		*saved_at = slot == DCPROF_SLOT_LOST ? DCPROF_UNWIND_LOST : anchor + 8LL * slot;
}

/* For DCPROF_RULE_DERIVED and those after it. */
static __always_inline enum dcprof_end
dcprof_unwind_step_derived(enum dcprof_unwind_arch arch, struct dcprof_unwind_thread *thread,
			   struct dcprof_unwind_frame *frame, const struct dcprof_unwind_row *row)
{
	enum dcprof_end end = DCPROF_UNWIND_MORE;
	__u64 cfa, anchor, return_address;

	if (row->rule == DCPROF_RULE_UNKNOWN)
		return DCPROF_END_NO_RULE;
	if (row->rule == DCPROF_RULE_GO_CGO) {
		if (!dcprof_unwind_go_cgo(arch, thread, frame->sp + 8ULL * row->reg, &cfa))
			end = DCPROF_END_UNREADABLE;
	} else if (row->rule == DCPROF_RULE_GO_SYSTEM_STACK) {
		if (!dcprof_unwind_go_system_stack(arch, thread, frame, &cfa))
			end = DCPROF_END_UNREADABLE;
	} else {
		end = dcprof_unwind_register(arch, thread, frame, row->reg, &cfa);
	}
	if (end != DCPROF_UNWIND_MORE)
		return end;
	cfa += row->cfa_offset;

	if (row->rule == DCPROF_RULE_DERIVED_LINK) {
		if (cfa < frame->sp || !(frame->flags & DCPROF_FRAME_INTERRUPTED))
			return DCPROF_END_NO_RULE;
		anchor = cfa;
		end = dcprof_unwind_register(arch, thread, frame, row->ra_offset, &return_address);
		if (end != DCPROF_UNWIND_MORE)
			return end;
	} else {
		if (row->rule == DCPROF_RULE_DERIVED && cfa <= frame->sp)
			return DCPROF_END_NO_RULE;
		anchor = cfa + row->ra_offset;
		if (!dcprof_unwind_read(thread, anchor, &return_address))
			return DCPROF_END_UNREADABLE;
	}
	dcprof_unwind_note_slot(&frame->fp_at, row->fp_slot, anchor);
	dcprof_unwind_note_slot(&frame->bx_at, row->bx_slot, anchor);
	return dcprof_unwind_return(arch, frame, cfa, return_address, DCPROF_FRAME_GUESSED);
}

#endif /* DCPROF_UNWIND_DERIVED_H */
