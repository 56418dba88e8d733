/* SPDX-License-Identifier: GPL-2.0 */
/* How much of a CPU's time sampling may still take. budget.c explains why. */
#ifndef DCPROF_BUDGET_H
#define DCPROF_BUDGET_H

#include <linux/ktime.h>

#include <dcprof.h>

#define DCPROF_MAX_CREDIT_NS		(100 * NSEC_PER_MSEC)
/* An interrupt that takes longer than this, or comes later, is put down to a hypervisor. */
#define DCPROF_MAX_CHARGE_NS		(2LL * NSEC_PER_MSEC)
/*
 * Walks up to this depth cost no more than perf's own call chains, so a counter's
 * interrupt makes them. Only one in DCPROF_SHORT_WALK_WEIGHT is paid for.
 */
#define DCPROF_SHORT_WALK		128
#define DCPROF_SHORT_WALK_WEIGHT	16

/* One CPU's. Unless a function says otherwise, the caller is that CPU's producer. */
struct dcprof_budget {
	s64 credit;		/* in nanoseconds */
	u64 as_of;
	u64 rest_until;		/* or 0 */
	unsigned int short_walks;
	bool was_slow;
};

void dcprof_budget_charge(struct dcprof_budget *budget, u64 since, u64 now, unsigned int weight);
void dcprof_budget_charge_staged(struct dcprof_budget *budget, u64 sampled, u64 begun, u64 now);

static inline bool dcprof_budget_in_debt(const struct dcprof_budget *budget)
{
	return unlikely(budget->credit < 0);
}

/* Debt first rules out long walks, and if it grows all the same, any walk. */
static inline u32 dcprof_budget_depth(const struct dcprof_budget *budget, u32 wanted)
{
	if (!dcprof_budget_in_debt(budget))
		return wanted;
	if (budget->credit < -DCPROF_MAX_CREDIT_NS / 2)
		return 1;
	return min_t(u32, wanted, DCPROF_SHORT_WALK);
}

/* Whether the debt is so deep that no irq_work may be raised for now. NMI context too. */
static inline bool dcprof_budget_is_resting(const struct dcprof_budget *budget)
{
	const u64 until = READ_ONCE(budget->rest_until);

	return unlikely(until) && ktime_get_mono_fast_ns() < until;
}

/* Pay for @sample, which has a call graph and was finished @now, in its own interrupt. */
static __always_inline void dcprof_budget_charge_walk(struct dcprof_budget *budget,
						      const struct dcprof_sample *sample, u64 now)
{
	if (dcprof_budget_in_debt(budget) ||
	    unlikely(sample->nr_user > DCPROF_SHORT_WALK || (sample->flags & DCPROF_SAMPLE_STACK)))
		dcprof_budget_charge(budget, sample->time, now, 1);
	else if (unlikely(++budget->short_walks % DCPROF_SHORT_WALK_WEIGHT == 0))
		dcprof_budget_charge(budget, sample->time, now, DCPROF_SHORT_WALK_WEIGHT);
}

#endif /* DCPROF_BUDGET_H */
