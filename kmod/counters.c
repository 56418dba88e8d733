// SPDX-License-Identifier: GPL-2.0
/*
 * One kernel counter for each event and online CPU.
 *
 * A running recording is an instance of a CPU hotplug state, so starting it and a
 * CPU's coming online are the same code, as are stopping and going offline.
 *
 * Kernel counters skip the checks of perf_event_open(2). The attributes are
 * therefore built here, from a few fields that have been validated.
 */
#include <linux/cpuhotplug.h>
#include <linux/perf_event.h>

#include "capture.h"
#include "counters.h"
#include "params.h"
#include "waits.h"

#define EVENT_MODES	(DCPROF_EVENT_USER | DCPROF_EVENT_KERNEL)

static enum cpuhp_state hotplug_state;

static struct perf_event_attr attr_of(const struct dcprof_event *event)
{
	return (struct perf_event_attr) {
		.size = sizeof(struct perf_event_attr),
		.type = event->type,
		.config = event->config,
		.config1 = event->config1,
		.config2 = event->config2,
		.sample_period = event->period,
		.freq = !!(event->flags & DCPROF_EVENT_FREQUENCY),
		.exclude_user = !(event->flags & DCPROF_EVENT_USER),
		.exclude_kernel = !(event->flags & DCPROF_EVENT_KERNEL),
		.exclude_hv = (event->flags & EVENT_MODES) != EVENT_MODES,
		/* A module cannot tell a guest's addresses. Apple's PMUs demand it too. */
		.exclude_guest = 1,
		/* Multiplexing would bias the profile without a trace. */
		.pinned = 1,
	};
}

static bool is_clock(const struct dcprof_event *event)
{
	return event->type == PERF_TYPE_SOFTWARE &&
	       (event->config == PERF_COUNT_SW_CPU_CLOCK ||
		event->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* The number of the first that counts in both modes, or that of no event. */
static unsigned int first_clock(const struct dcprof_recording *recording)
{
	unsigned int i;

	for (i = 0; i < recording->config.nr_events; i++)
		if (is_clock(&recording->events[i]) &&
		    (recording->events[i].flags & EVENT_MODES) == EVENT_MODES)
			break;
	return i;
}

static void ignore_overflow(struct perf_event *event, struct perf_sample_data *data,
			    struct pt_regs *regs)
{
}

/*
 * On a machine with several kinds of core, a generic event names its PMU. arm64's
 * drivers refuse that before Linux 6.6, and go by the CPU alone. Take the name out of
 * @attr if the event then goes to that very PMU on @cpu, and return whether it does.
 */
static bool fit_to_driver(struct perf_event_attr *attr, unsigned int cpu)
{
	const u32 pmu_type = attr->config >> PERF_PMU_TYPE_SHIFT;
	struct perf_event_attr plain = *attr;
	struct perf_event *counter;
	bool fits;

	if (!pmu_type || (attr->type != PERF_TYPE_HARDWARE && attr->type != PERF_TYPE_HW_CACHE))
		return false;
	plain.config &= PERF_HW_EVENT_MASK;
	plain.disabled = 1;
	counter = perf_event_create_kernel_counter(&plain, cpu, NULL, ignore_overflow, NULL);
	if (IS_ERR(counter))
		return false;
	fits = counter->pmu->type == pmu_type;
	perf_event_release_kernel(counter);
	if (fits)
		attr->config = plain.config;
	return fits;
}

static struct perf_event *create_counter(struct perf_event_attr attr, unsigned int cpu,
					 perf_overflow_handler_t handler, void *context)
{
	struct perf_event *counter;

	counter = perf_event_create_kernel_counter(&attr, cpu, NULL, handler, context);
	if (PTR_ERR_OR_ZERO(counter) != -ENOENT || !fit_to_driver(&attr, cpu))
		return counter;
	return perf_event_create_kernel_counter(&attr, cpu, NULL, handler, context);
}

/*
 * Only events that overflow in an interrupt are served. The others fire under
 * arbitrary locks, and setting them up takes the hotplug lock, which the callbacks
 * below already hold. So find out here what kind of PMU has the event.
 */
static int probe(const struct dcprof_event *event)
{
	int err = -ENOENT;
	unsigned int cpu;

	for_each_online_cpu(cpu) {
		struct perf_event_attr attr = attr_of(event);
		struct perf_event *counter;
		bool served;

		attr.disabled = 1;
		counter = create_counter(attr, cpu, ignore_overflow, NULL);
		if (IS_ERR(counter)) {
			if (PTR_ERR(counter) != -ENOENT)
				err = PTR_ERR(counter);
			continue;
		}
		served = counter->pmu->task_ctx_nr == perf_hw_context && !has_aux(counter) &&
			 !(counter->pmu->capabilities & PERF_PMU_CAP_NO_INTERRUPT);
		perf_event_release_kernel(counter);
		return served ? 0 : -EOPNOTSUPP;
	}
	return err;
}

int dcprof_event_check(const struct dcprof_event *event)
{
	const u64 max_period = event->flags & DCPROF_EVENT_FREQUENCY ? DCPROF_MAX_FREQUENCY :
								       S64_MAX;

	if ((event->flags & ~(EVENT_MODES | DCPROF_EVENT_FREQUENCY)) ||
	    !(event->flags & EVENT_MODES) || !event->period || event->period > max_period)
		return -EINVAL;

	if (is_clock(event)) {
		/* The timer would run slower than asked, and the periods would be untrue. */
		if (!(event->flags & DCPROF_EVENT_FREQUENCY) &&
		    event->period < NSEC_PER_SEC / DCPROF_MAX_FREQUENCY)
			return -EINVAL;
		return 0;
	}
	if (event->type == PERF_TYPE_SOFTWARE || event->type == PERF_TYPE_TRACEPOINT ||
	    event->type == PERF_TYPE_BREAKPOINT)
		return -EOPNOTSUPP;
	return probe(event);
}

static int start_counter(struct dcprof_cpu *cpu, unsigned int index)
{
	struct perf_event_attr attr = attr_of(&cpu->recording->events[index]);
	struct dcprof_counter *counter = &cpu->counters[index];
	struct perf_event *event;

	counter->cpu = cpu;
	counter->index = index;
	counter->is_timer = is_clock(&cpu->recording->events[index]);
	counter->is_wall_clock = cpu->recording->waiters && index == first_clock(cpu->recording);
	event = create_counter(attr, cpu->number, dcprof_capture, counter);
	if (IS_ERR(event))
		return PTR_ERR(event);
	if (READ_ONCE(event->state) == PERF_EVENT_STATE_ERROR) {
		perf_event_release_kernel(event);
		return -EBUSY;
	}
	counter->event = event;
	if (!counter->is_timer)
		WRITE_ONCE(cpu->pmu, event->pmu);
	return 0;
}

/* Runs on that CPU. A failure is counted, since returning it would veto the CPU. */
static int cpu_start(unsigned int number, struct hlist_node *node)
{
	struct dcprof_recording *recording = container_of(node, struct dcprof_recording, hotplug);
	struct dcprof_cpu *cpu = per_cpu_ptr(recording->cpus, number);
	const int ring_err = dcprof_ring_populate(&cpu->ring, recording->config.ring_map_bytes);
	unsigned int i;

	for (i = 0; i < recording->config.nr_events; i++) {
		struct dcprof_event_start *start = &recording->starts[i];
		const int err = ring_err ?: start_counter(cpu, i);

		if (!err) {
			start->started = true;
			continue;
		}
		local64_inc(err == -ENOENT ? &cpu->counts.counters_absent :
					     &cpu->counts.counters_failed);
		if (!start->error || start->error == -ENOENT) {
			start->error = err;
			start->cpu = number;
		}
	}
	WRITE_ONCE(cpu->is_counting, !ring_err);
	return 0;
}

/* Runs on that CPU. */
static int cpu_stop(unsigned int number, struct hlist_node *node)
{
	struct dcprof_recording *recording = container_of(node, struct dcprof_recording, hotplug);
	struct dcprof_cpu *cpu = per_cpu_ptr(recording->cpus, number);
	unsigned int i;

	WRITE_ONCE(cpu->is_counting, false);
	WRITE_ONCE(cpu->pmu, NULL);
	for (i = 0; i < recording->config.nr_events; i++) {
		struct perf_event *event = cpu->counters[i].event;

		if (!event)
			continue;
		/* Another pinned event has taken its place at some point. */
		if (READ_ONCE(event->state) == PERF_EVENT_STATE_ERROR)
			local64_inc(&cpu->counts.counters_failed);
		perf_event_release_kernel(event);
		cpu->counters[i].event = NULL;
	}
	if (recording->waiters)
		irq_work_sync(&cpu->waits.work);
	irq_work_sync(&cpu->staged_work);
	irq_work_sync(&cpu->resolver.late_unlock.work);
	return 0;
}

/* Fails if an event runs nowhere. */
int dcprof_counters_start(struct dcprof_recording *recording, struct dcprof_start *start)
{
	unsigned int i;
	int err;

	if (recording->running)
		return -EALREADY;

	memset(recording->starts, 0, sizeof(recording->starts));
	err = cpuhp_state_add_instance(hotplug_state, &recording->hotplug);
	if (err)
		return err;
	recording->running = true;

	for (i = 0; i < recording->config.nr_events; i++) {
		if (recording->starts[i].started)
			continue;
		dcprof_counters_stop(recording);
		start->failed_event = i;
		start->failed_cpu = recording->starts[i].cpu;
		return recording->starts[i].error;
	}
	err = dcprof_waits_start(recording);
	if (err)
		dcprof_counters_stop(recording);
	return err;
}

/* Returns once every sample is in a ring, or counted as lost. */
void dcprof_counters_stop(struct dcprof_recording *recording)
{
	if (!recording->running)
		return;
	dcprof_waits_stop(recording);
	cpuhp_state_remove_instance(hotplug_state, &recording->hotplug);
	flush_workqueue(dcprof_defer_wq);
	recording->running = false;
}

int __init dcprof_counters_init(void)
{
	/* Dynamic states come after perf's own on the way up. */
	const int state = cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, "dcprof:online",
						  cpu_start, cpu_stop);

	if (state < 0)
		return state;
	hotplug_state = state;
	return 0;
}

void dcprof_counters_exit(void)
{
	cpuhp_remove_multi_state(hotplug_state);
}
