/* SPDX-License-Identifier: GPL-2.0 */
/* The frames that an interpreter keeps in the heap, by layouts that the reader has bound. */
#ifndef DCPROF_LISTS_H
#define DCPROF_LISTS_H

#include "walk.h"

/* These two may sleep. @recording is NULL before CONFIGURE. */
int dcprof_lists_bind(struct dcprof_recording *recording, const struct dcprof_list_bind *request);
void dcprof_lists_destroy(struct dcprof_recording *recording);

/* The most that a list adds to a sample of at most @max_frames user frames. */
u32 dcprof_lists_max_bytes(u32 max_frames);

const struct dcprof_list_layout *dcprof_lists_find(struct dcprof_cpu *cpu,
						   const struct dcprof_task *task);

/*
 * Before the walk of the current task's stack: its layout, which holds while interrupts
 * are off, or NULL. With one, dcprof_lists_add() must follow that walk. NMI context too.
 */
static __always_inline const struct dcprof_list_layout *
dcprof_lists_begin(struct dcprof_cpu *cpu, const struct dcprof_task *task)
{
	return unlikely(READ_ONCE(cpu->recording->lists)) ? dcprof_lists_find(cpu, task) : NULL;
}

enum dcprof_walk_result dcprof_lists_add(struct dcprof_cpu *cpu, struct dcprof_sample *sample,
					 u32 room, const struct dcprof_list_layout *layout,
					 enum dcprof_walk_result native, unsigned int limits);

#endif /* DCPROF_LISTS_H */
