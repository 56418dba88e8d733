/* SPDX-License-Identifier: GPL-2.0 */
/* Stack copies. Context as in walk.h but never an NMI, with page faults disabled. */
#ifndef DCPROF_STACK_H
#define DCPROF_STACK_H

#include "recording.h"

struct dcprof_stack *dcprof_stack_begin(struct dcprof_cpu *cpu, struct dcprof_sample *sample,
					u32 room);
void dcprof_stack_copy(struct dcprof_cpu *cpu, struct dcprof_sample *sample, u32 room,
		       struct dcprof_remote *remote, unsigned long pc, unsigned long sp,
		       unsigned long limit);

#endif /* DCPROF_STACK_H */
