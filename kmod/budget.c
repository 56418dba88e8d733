// SPDX-License-Identifier: GPL-2.0
/*
 * perf's throttle does not see the time spent in an irq_work or a timer, so at a
 * high rate, sampling could leave a CPU no time for anything else. It may take three
 * quarters. That has to include getting into the interrupts and out again: else a
 * walk that fills the rest of each period would look affordable.
 */
#include "budget.h"

/* For the part of an interrupt that no clock of ours can see, on a slow virtual machine. */
#define INTERRUPT_NS	(2 * NSEC_PER_USEC)
#define RESTING_DEBT_NS	(DCPROF_MAX_CREDIT_NS * 3 / 4)

/* Pay for the time from @since until @now, @weight times. */
noinline void dcprof_budget_charge(struct dcprof_budget *budget, u64 since, u64 now,
				   unsigned int weight)
{
	const s64 took = clamp_t(s64, now - since, 0, DCPROF_MAX_CREDIT_NS) + INTERRUPT_NS;
	/* A hypervisor is not to blame twice in a row. */
	const s64 cost = weight * (budget->was_slow ? took : min(took, DCPROF_MAX_CHARGE_NS));
	const s64 passed = clamp_t(s64, now - budget->as_of, 0, 2 * DCPROF_MAX_CREDIT_NS);
	s64 credit;

	credit = min_t(s64, budget->credit + passed * 3 / 4, DCPROF_MAX_CREDIT_NS);
	credit = max_t(s64, credit - min(cost, passed), -DCPROF_MAX_CREDIT_NS);

	budget->credit = credit;
	budget->as_of = now;
	budget->was_slow = took > DCPROF_MAX_CHARGE_NS;
	WRITE_ONCE(budget->rest_until,
		   credit < -RESTING_DEBT_NS ? now + (-RESTING_DEBT_NS - credit) : 0);
}

/*
 * Pay for an irq_work that has run since @begun, for a sample at @sampled. The wait
 * between the two is ours only as far as it is in proportion to the work: the rest
 * is that of code that had interrupts off. All counts twice, since no clock sees the
 * first interrupt begin or the second end.
 */
void dcprof_budget_charge_staged(struct dcprof_budget *budget, u64 sampled, u64 begun, u64 now)
{
	dcprof_budget_charge(budget, begun - min(begun - sampled, now - begun), now, 2);
}
