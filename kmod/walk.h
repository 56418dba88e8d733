/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Walking a task's user stack. Hard interrupt or NMI context, between
 * dcprof_resolve_begin() and dcprof_resolve_end().
 */
#ifndef DCPROF_WALK_H
#define DCPROF_WALK_H

#include "recording.h"
#include "sample.h"

static __always_inline void dcprof_frame_set(struct dcprof_frame *frame,
					     const struct dcprof_span *span, unsigned long address,
					     u8 flags)
{
	frame->address = address;
	frame->cookie = span->cookie;
	frame->place = dcprof_span_place(span, address) | DCPROF_PLACE(0, flags, 0);
}

/* Give @sample its one user frame. */
static __always_inline void dcprof_walk_leaf(struct dcprof_resolver *resolver,
					     struct dcprof_sample *sample, unsigned long ip)
{
	dcprof_frame_set(dcprof_sample_frames(sample), dcprof_resolve(resolver, ip), ip, 0);
	sample->nr_user = 1;
}

/* What limits the work on a sample. */
#define DCPROF_BRIEFLY		BIT(0)	/* no long walk, and no stack copy */
#define DCPROF_IN_NMI		BIT(1)	/* no new cookie; always with DCPROF_BRIEFLY */
#define DCPROF_LAST_CHANCE	BIT(2)	/* it cannot be staged, so keep what the limits allow */

enum dcprof_walk_result {
	DCPROF_WALK_DONE,
	DCPROF_WALK_NO_ROOM,
	DCPROF_WALK_NOT_BRIEF,
};

enum dcprof_walk_result dcprof_walk(struct dcprof_cpu *cpu, struct dcprof_sample *sample,
				    u32 room, struct pt_regs *regs, struct dcprof_remote *remote,
				    unsigned int limits);

#endif /* DCPROF_WALK_H */
