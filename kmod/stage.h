/* SPDX-License-Identifier: GPL-2.0 */
/* Samples that wait for an irq_work. Interrupts are off, and it may be an NMI. */
#ifndef DCPROF_STAGE_H
#define DCPROF_STAGE_H

#include "finish.h"

static inline bool dcprof_stage_is_open(struct dcprof_cpu *cpu)
{
	/* An NMI can interrupt the staging only where a handler has come here from elsewhere. */
	if (READ_ONCE(cpu->staging) || dcprof_budget_is_resting(&cpu->budget))
		return false;
	return READ_ONCE(cpu->staged_head) - READ_ONCE(cpu->staged_tail) < DCPROF_NR_STAGED;
}

void dcprof_stage(const struct dcprof_overflow *overflow, const struct dcprof_sample *begun);
void dcprof_stage_init(struct dcprof_cpu *cpu);

#endif /* DCPROF_STAGE_H */
