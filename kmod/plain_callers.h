/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A short cut in the walk. Most frames have one of the two simplest rules, and were
 * called from their own image. Those take a loop that is small enough for the registers.
 */
#ifndef DCPROF_PLAIN_CALLERS_H
#define DCPROF_PLAIN_CALLERS_H

#include <linux/nospec.h>
#include <linux/uaccess.h>

#include <unwind/step.h>

#include "arch.h"
#include "resolve.h"

/* Even a mispredicted read stays below @top. One that is above it goes to address 0. */
#define dcprof_read_below(value, address, top, label) \
	unsafe_get_user(value, (const u64 __user *)array_index_nospec(address, top), label)

/*
 * Step from @frame of the current task, which has been kept, and add such callers at *@next,
 * below @limit, and their stack pointers at *@next_sp, unless that is NULL. Returns true if @frame
 * is then a caller that is yet to be looked at, and false if it has been kept and its step is
 * another's to make. Page faults are disabled.
 */
static __always_inline bool
dcprof_keep_plain_callers(struct dcprof_recent_rows *recent, const struct dcprof_span *span,
			  struct dcprof_frame **next, const struct dcprof_frame *limit,
			  u64 **next_sp, struct dcprof_unwind_frame *frame)
{
	const u64 first_offset = DCPROF_PLACE_OFFSET(span->base + span->start);
	const u64 place = span->base + DCPROF_PLACE(0, DCPROF_FRAME_RETURN, 0);
	const u64 first_key = dcprof_row_key(span->rows, first_offset);
	const u64 first_return = span->start + 1;
	const u64 top = TASK_SIZE_MAX - 2 * sizeof(u64);
	const u64 code_mask = dcprof_arch_code_mask();
	u64 distance = dcprof_unwind_address(frame) - span->start;
	struct dcprof_frame *kept = *next;
	u64 sp = frame->sp, caller;

	if (first_offset + span->size > U32_MAX || !user_access_begin(NULL, top + sizeof(u64)))
		return false;

	for (;; kept++) {
		const struct dcprof_unwind_row *row =
			dcprof_rows_recall(recent, span->rows, first_key + distance);
		u64 cfa = sp + row->cfa_offset, anchor;

		if (unlikely(row->rule != DCPROF_RULE_SP)) {
			u64 fp = frame->fp;

			if (row->rule != DCPROF_RULE_FP)
				break;
			if (frame->fp_at)
				dcprof_read_below(fp, frame->fp_at, top, stop);
			cfa = fp + row->cfa_offset;
			if (cfa <= sp)
				break;
		}
		anchor = cfa + row->ra_offset;
		dcprof_read_below(caller, anchor, top, stop);
		caller &= code_mask;
		dcprof_unwind_note_slots(DCPROF_ARCH, frame, row, anchor);
		sp = cfa;

		distance = caller - first_return;
		if (unlikely(distance >= span->size || kept == limit)) {
			user_access_end();
			*next = kept;
			dcprof_unwind_return(DCPROF_ARCH, frame, sp, caller, 0);
			return true;
		}
		*kept = (struct dcprof_frame) { caller, span->cookie, place + caller };
		if (next_sp)
			*(*next_sp)++ = sp;
	}
stop:
	user_access_end();
	if (kept != *next)
		dcprof_unwind_return(DCPROF_ARCH, frame, sp, kept[-1].address, 0);
	*next = kept;
	return false;
}

#endif /* DCPROF_PLAIN_CALLERS_H */
