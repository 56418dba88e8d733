// SPDX-License-Identifier: GPL-2.0
/*
 * From a counter's overflow to a record in the ring.
 *
 * The usual sample is built straight into the ring, by an ordinary interrupt and an
 * NMI alike. An NMI may have interrupted the holder of any lock, so it waits for none,
 * wakes nobody and makes no cookie. A sample that needs more goes to stage.c.
 *
 * perf times a counter's interrupt, of either kind, and after a few long ones lowers
 * kernel.perf_event_max_sample_rate for everyone and for good. So a sample that
 * needs a long walk or a stack copy is staged from an ordinary interrupt too.
 */
#include <linux/ktime.h>

#include "capture.h"
#include "own_time.h"
#include "stage.h"
#include "waits.h"

/* perf's MAX_INTERRUPTS, which it sets before it calls the handler. */
#define THROTTLED	(~0ULL)

static __always_inline void take_with_stack(const struct dcprof_overflow *overflow,
					    struct perf_event *event, struct dcprof_sample *sample,
					    u32 room, unsigned int limits)
{
	struct dcprof_counter *counter = overflow->counter;
	struct dcprof_cpu *cpu = counter->cpu;
	struct pmu *paused = counter->is_timer ? dcprof_pmu_pause(cpu) : NULL;
	u64 now;

	dcprof_sample_begin(sample, overflow);
	if (unlikely(!dcprof_finish(cpu, sample, room, overflow->regs, false, limits)))
		dcprof_stage(overflow, sample);

	now = ktime_get_mono_fast_ns();
	dcprof_own_time_add(cpu, now - overflow->time);
	dcprof_budget_charge_walk(&cpu->budget, sample, now);
	if (counter->is_timer)
		dcprof_timer_delay(counter, event, overflow->period, now - overflow->time);
	dcprof_pmu_resume(paused);
}

static __always_inline void take(const struct dcprof_overflow *overflow, struct perf_event *event,
				 unsigned int limits)
{
	struct dcprof_cpu *cpu = overflow->counter->cpu;
	struct dcprof_sample *sample;
	u32 room;

	dcprof_producer_enter(cpu);
	room = dcprof_ring_room(&cpu->ring);
	sample = dcprof_ring_next(&cpu->ring);
	if (unlikely(room < cpu->recording->min_room)) {
		dcprof_lose_to_full_ring(cpu);
	} else if (cpu->recording->config.call_graph != DCPROF_CALL_GRAPH_NONE) {
		take_with_stack(overflow, event, sample, room, limits);
	} else {
		dcprof_sample_begin(sample, overflow);
		if (unlikely(!dcprof_finish(cpu, sample, room, overflow->regs, true, limits)))
			dcprof_stage(overflow, sample);
	}
	dcprof_producer_leave(cpu);
}

/* The overflow handler. NMI or hard interrupt context. */
void dcprof_capture(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs)
{
	struct dcprof_counter *counter = event->overflow_handler_context;
	struct dcprof_overflow overflow = { counter, regs, .period = data->period };
	struct dcprof_cpu *cpu = counter->cpu;
	unsigned int limits = 0;

	if (unlikely(event->hw.interrupts == THROTTLED))
		local64_inc(&cpu->counts.throttles);
	if (!dcprof_target_has(&cpu->recording->target, current)) {
		local64_inc(&cpu->counts.filtered);
		return;
	}
	local64_inc(&cpu->counts.taken);
	overflow.time = ktime_get_mono_fast_ns();

	if (counter->is_timer) {
		overflow.period = dcprof_timer_period(counter, event, data->period, overflow.time);
		if (unlikely(counter->is_wall_clock))
			overflow.correction = dcprof_waits_tick(cpu, overflow.time,
								overflow.period);
	} else {
		limits = DCPROF_BRIEFLY;
		if (unlikely(!dcprof_stage_is_open(cpu)))
			limits |= DCPROF_LAST_CHANCE;
		if (in_nmi()) {
			local64_inc(&cpu->counts.nmis);
			limits |= DCPROF_IN_NMI;
		}
	}

	if (likely(in_hardirq() && !READ_ONCE(cpu->producing) &&
		   !dcprof_debug_has(DCPROF_DEBUG_STAGE))) {
		take(&overflow, event, limits);
		return;
	}
	dcprof_stage(&overflow, NULL);
	if (counter->is_timer)
		dcprof_timer_delay(counter, event, overflow.period, 0);
}
