/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeping the module's own time out of the profile. A walk takes longer the deeper
 * the stack is. If that time counted as the program's, deep code would gain samples.
 *
 * A PMU stands still during its own interrupt, and is paused during the module's
 * other interrupts. A timer cannot be paused, so its next expiry is put off.
 *
 * The context is an interrupt on the CPU in question.
 */
#ifndef DCPROF_OWN_TIME_H
#define DCPROF_OWN_TIME_H

#include <linux/perf_event.h>

#include "recording.h"

/*
 * Not in NMI context, nor in the PMU's own interrupt. perf disables a PMU only while
 * interrupts are off, so any other interrupt finds it enabled. Returns what to resume.
 */
static inline struct pmu *dcprof_pmu_pause(struct dcprof_cpu *cpu)
{
	struct pmu *pmu = READ_ONCE(cpu->pmu);

	if (pmu)
		pmu->pmu_disable(pmu);
	return pmu;
}

static inline void dcprof_pmu_resume(struct pmu *pmu)
{
	if (pmu)
		pmu->pmu_enable(pmu);
}

/* For the CPU's producer, which has been at work for so long. */
static __always_inline void dcprof_own_time_add(struct dcprof_cpu *cpu, u64 took)
{
	WRITE_ONCE(cpu->own_ns, cpu->own_ns + took);
	if (unlikely(took > cpu->counts.longest_ns))
		WRITE_ONCE(cpu->counts.longest_ns, took);
}

/* The module's time since the timer's last sample, which the timer has counted. */
static inline u64 dcprof_timer_owed(const struct dcprof_counter *timer)
{
	return READ_ONCE(timer->cpu->own_ns) - timer->own_ns_seen;
}

/*
 * What a sample that @timer takes at @now stands for. A timer that comes late, as
 * after code that had interrupts off, skips the expiries that it has missed.
 */
static __always_inline u64 dcprof_timer_period(const struct dcprof_counter *timer,
					       struct perf_event *event, u64 period, u64 now)
{
	s64 late = now - hrtimer_get_expires(&event->hw.hrtimer);

	if (likely(late < (s64)period))
		return period;
	late -= dcprof_timer_owed(timer);
	if (late < 0 || late > DCPROF_MAX_CHARGE_NS)
		return period;
	return period + rounddown((u64)late, period);
}

/*
 * Give the program all of the @period that the sample stood for, before the next.
 * The sample itself @took some time. perf forwards only a timer that lies in the past.
 */
static __always_inline void dcprof_timer_delay(struct dcprof_counter *timer,
					       struct perf_event *event, u64 period, u64 took)
{
	/* More than the budget allows in a period is from periods that had no sample. */
	const u64 earlier = min(dcprof_timer_owed(timer) - took, 3 * period);

	timer->own_ns_seen = READ_ONCE(timer->cpu->own_ns);
	if (likely(!hrtimer_is_queued(&event->hw.hrtimer)))
		hrtimer_add_expires_ns(&event->hw.hrtimer, period + earlier + took);
}

#endif /* DCPROF_OWN_TIME_H */
