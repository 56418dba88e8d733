/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * The stepper: from a frame and its row to the calling frame.
 *
 * The module, BPF and the tool share it. It is freestanding, takes bounded time and is
 * safe in any context in which the three functions of frame.h are. With a constant
 * @arch, the other architecture's code disappears. walk.h has the loop around it.
 */
#ifndef DCPROF_UNWIND_STEP_H
#define DCPROF_UNWIND_STEP_H

#include "derived.h"
#include "frame.h"
#include "guess.h"
#include "table.h"

static __always_inline void dcprof_unwind_note_slots(enum dcprof_unwind_arch arch,
						     struct dcprof_unwind_frame *frame,
						     const struct dcprof_unwind_row *row,
						     __u64 anchor)
{
	if (row->fp_slot)
		frame->fp_at = anchor + 8LL * row->fp_slot;
	if (arch == DCPROF_UNWIND_X86_64 && row->bx_slot)
		frame->bx_at = anchor + 8LL * row->bx_slot;
}

/*
 * GCC does not say when a realigned frame's epilogue has restored a register.
 * But then the slot is no longer inside the frame.
 */
static __always_inline void dcprof_unwind_note_realigned(struct dcprof_unwind_frame *frame,
							 const struct dcprof_unwind_row *row,
							 __u64 cfa)
{
	const __u64 fp_at = frame->fp + 8 + 8LL * row->fp_slot;
	const __u64 bx_at = frame->fp + 8 + 8LL * row->bx_slot;

	if (frame->fp < frame->sp || frame->fp >= cfa)
		return;
	if (row->fp_slot)
		frame->fp_at = fp_at;
	if (row->bx_slot && bx_at >= frame->sp)
		frame->bx_at = bx_at;
}

/* The step for the rules that start from any register: a few frames in a hundred. */
static __always_inline enum dcprof_end
dcprof_unwind_step_register(enum dcprof_unwind_arch arch, struct dcprof_unwind_thread *thread,
			    struct dcprof_unwind_frame *frame, const struct dcprof_unwind_row *row)
{
	/* Nothing proves that a callee has left a scratch register alone. */
	const __u32 flags = !(frame->flags & DCPROF_FRAME_INTERRUPTED) &&
			    dcprof_unwind_is_scratch(arch, row->reg) ? DCPROF_FRAME_GUESSED : 0;
	enum dcprof_end end;
	__u64 cfa, return_address;

	end = dcprof_unwind_register(arch, thread, frame, row->reg, &cfa);
	if (end != DCPROF_UNWIND_MORE)
		return end;
	cfa += row->cfa_offset;

	if (row->rule == DCPROF_RULE_LINK) {
		/* A function that has made a call has saved its return address. */
		if (cfa < frame->sp || !(frame->flags & DCPROF_FRAME_INTERRUPTED))
			return DCPROF_END_BAD_FRAME;
		end = dcprof_unwind_register(arch, thread, frame, row->ra_offset, &return_address);
		if (end != DCPROF_UNWIND_MORE)
			return end;
		dcprof_unwind_note_slots(arch, frame, row, cfa);
		return dcprof_unwind_return(arch, frame, cfa, return_address, 0);
	}

	if (row->rule == DCPROF_RULE_INDIRECT || row->rule == DCPROF_RULE_REALIGNED) {
		if (!dcprof_unwind_read(thread, cfa, &cfa))
			return DCPROF_END_UNREADABLE;
		if (row->rule == DCPROF_RULE_INDIRECT)
			cfa += 8;
	}
	if (cfa <= frame->sp)
		return DCPROF_END_BAD_FRAME;
	if (!dcprof_unwind_read(thread, cfa + row->ra_offset, &return_address))
		return DCPROF_END_UNREADABLE;

	if (row->rule == DCPROF_RULE_REALIGNED || row->rule == DCPROF_RULE_REALIGNING) {
		if (!dcprof_unwind_load_fp(thread, frame))
			return DCPROF_END_UNREADABLE;
		dcprof_unwind_note_realigned(frame, row, cfa);
	} else {
		dcprof_unwind_note_slots(arch, frame, row, cfa + row->ra_offset);
	}
	return dcprof_unwind_return(arch, frame, cfa, return_address, flags);
}

/**
 * dcprof_unwind_step() - replace @frame by its caller
 * @arch: the thread's architecture
 * @thread: the thread
 * @frame: the frame
 * @row: a valid row, the one in force at dcprof_unwind_address(@frame)
 *
 * Return: DCPROF_UNWIND_MORE, or why there is no next frame.
 */
static __always_inline enum dcprof_end
dcprof_unwind_step(enum dcprof_unwind_arch arch, struct dcprof_unwind_thread *thread,
		   struct dcprof_unwind_frame *frame, const struct dcprof_unwind_row *row)
{
	__u64 cfa, return_address;

	if (__builtin_expect(row->rule == DCPROF_RULE_SP, 1)) {
		cfa = frame->sp + row->cfa_offset;
		if (arch == DCPROF_UNWIND_ARM64 && (frame->flags & DCPROF_FRAME_SP_INEXACT)) {
			/* The row says where the frame record is, and fp points at it. */
			if (row->fp_slot != -1 || !dcprof_unwind_load_fp(thread, frame))
				return DCPROF_END_NO_RULE;
			if (frame->fp + 8 - row->ra_offset < cfa)
				return DCPROF_END_NO_RULE;
			cfa = frame->fp + 8 - row->ra_offset;
		}
	} else if (row->rule == DCPROF_RULE_FP) {
		if (!dcprof_unwind_load_fp(thread, frame))
			return DCPROF_END_UNREADABLE;
		cfa = frame->fp + row->cfa_offset;
		if (cfa <= frame->sp)
			return DCPROF_END_BAD_FRAME;
	} else if (row->rule == DCPROF_RULE_OUTERMOST) {
		return DCPROF_END_OUTERMOST;
	} else if (row->rule == DCPROF_RULE_NONE) {
		return dcprof_unwind_guess(arch, thread, frame, row);
	} else if (row->rule >= DCPROF_RULE_DERIVED) {
		return dcprof_unwind_step_derived(arch, thread, frame, row);
	} else if (row->rule == DCPROF_RULE_SIGNAL) {
		return dcprof_unwind_signal(arch, thread, frame);
	} else if (row->rule == DCPROF_RULE_INEXPRESSIBLE) {
		return DCPROF_END_COMPLEX_RULE;
	} else if (row->rule == DCPROF_RULE_PLT) {
		cfa = frame->sp + row->cfa_offset + ((frame->pc & 15) >= row->reg ? 8 : 0);
		if (cfa <= frame->sp)
			return DCPROF_END_BAD_FRAME;
	} else {
		return dcprof_unwind_step_register(arch, thread, frame, row);
	}

	if (!dcprof_unwind_read(thread, cfa + row->ra_offset, &return_address))
		return DCPROF_END_UNREADABLE;
	dcprof_unwind_note_slots(arch, frame, row, cfa + row->ra_offset);
	return dcprof_unwind_return(arch, frame, cfa, return_address, 0);
}

#endif /* DCPROF_UNWIND_STEP_H */
