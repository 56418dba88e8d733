// SPDX-License-Identifier: GPL-2.0
/*
 * From a counter's overflow to a record in the ring.
 *
 * In an ordinary interrupt the sample is built straight into the ring. An NMI may
 * have interrupted that very code, or the holder of any lock, and the user
 * registers may be half saved. So it only stages what would be gone later, and an
 * irq_work finishes the sample as soon as interrupts are on. That is before the
 * thread can change its mappings, and it leaves each ring with one producer.
 *
 * perf times a counter's interrupt, of either kind, and after a few long ones lowers
 * kernel.perf_event_max_sample_rate for everyone and for good. So a sample that
 * needs a long walk or a stack copy is staged from an ordinary interrupt too.
 */
#include <linux/ktime.h>
#include <linux/sched/task_stack.h>

#include "capture.h"
#include "compat/sched.h"
#include "defer.h"
#include "own_time.h"
#include "sample.h"
#include "walk.h"

/* perf's MAX_INTERRUPTS, which it sets before it calls the handler. */
#define THROTTLED	(~0ULL)

/* All that the interrupt alone knows: the header but for the task, and the kernel chain. */
static __always_inline void begin(struct dcprof_sample *sample, struct dcprof_counter *counter,
				  u64 now, u64 period, u16 flags, struct pt_regs *regs)
{
	const struct dcprof_config *config = &counter->cpu->recording->config;

	sample->record.type = DCPROF_RECORD_SAMPLE;
	sample->time = now;
	sample->period = period;
	sample->cpu = counter->cpu->number;
	sample->event = counter->index;
	sample->flags = flags;
	sample->frames_at = sizeof(*sample);
	sample->nr_kernel = 0;
	sample->nr_user = 0;
	sample->end = DCPROF_END_NOT_WALKED;
	if (user_mode(regs))
		return;

	sample->flags |= DCPROF_SAMPLE_KERNEL;
	if (config->state & DCPROF_STATE_LOCKED_DOWN)
		return;
	if (config->call_graph == DCPROF_CALL_GRAPH_NONE) {
		dcprof_sample_chain(sample)[0] = instruction_pointer(regs);
		sample->nr_kernel = 1;
	} else {
		sample->nr_kernel = dcprof_arch_kernel_chain(regs, dcprof_sample_chain(sample));
	}
}

static noinline void lose(struct dcprof_cpu *cpu)
{
	local64_inc(&cpu->counts.lost[DCPROF_LOST_RING_FULL]);
	dcprof_ring_overflowed(&cpu->ring);
}

static __always_inline void keep_bytes(struct dcprof_cpu *cpu, struct dcprof_sample *sample,
				       u32 size, u32 room)
{
	sample->record.size = size;
	dcprof_ring_commit(&cpu->ring, size, room);
	local64_inc(&cpu->counts.kept);
}

static __always_inline void keep(struct dcprof_cpu *cpu, struct dcprof_sample *sample, u32 room)
{
	keep_bytes(cpu, sample, dcprof_sample_size(sample), room);
}

/* The end of a sample that did not fit, or has unresolved frames or a stack copy. */
static noinline void finish_unusual(struct dcprof_cpu *cpu, struct dcprof_sample *sample,
				    u32 room, bool fits)
{
	if (!cpu->resolver.locked)
		local64_inc(&cpu->counts.by_page);

	sample->record.size = dcprof_sample_size(sample);
	if (fits && cpu->resolver.nr_held && dcprof_defer(cpu, sample))
		return;
	dcprof_resolve_drop_held(&cpu->resolver);

	if (fits) {
		dcprof_stats_count_details(&cpu->counts, sample);
		keep(cpu, sample, room);
	} else {
		lose(cpu);
	}
}

/*
 * Add the user frames that start at @regs, and publish. Returns false, with nothing
 * published or counted, if that cannot be done as @briefly as was asked.
 */
static __always_inline bool finish_user(struct dcprof_cpu *cpu, struct dcprof_sample *sample,
					u32 room, struct pt_regs *regs, bool leaf_only,
					bool briefly)
{
	enum dcprof_walk_result walk = DCPROF_WALK_DONE;
	struct dcprof_resolver *resolver = &cpu->resolver;
	const bool is_32bit = dcprof_arch_is_32bit(regs);

	if (unlikely(is_32bit))
		sample->flags |= DCPROF_SAMPLE_32BIT;

	/* A sample with only a user leaf has no kernel chain. */
	if (leaf_only && dcprof_resolve_known(resolver, current->mm, cpu->task.refreshes,
					      instruction_pointer(regs),
					      (struct dcprof_frame *)(sample + 1))) {
		sample->nr_user = 1;
		keep_bytes(cpu, sample, sizeof(*sample) + sizeof(struct dcprof_frame), room);
		return true;
	}

	dcprof_resolve_begin(resolver, current->mm, cpu->task.refreshes, is_32bit);
	if (leaf_only)
		dcprof_walk_leaf(resolver, sample, instruction_pointer(regs));
	else
		walk = dcprof_walk(cpu, sample, room, regs, briefly);
	dcprof_resolve_end(resolver);

	if (likely(walk == DCPROF_WALK_DONE && resolver->locked && !resolver->unusual))
		keep(cpu, sample, room);
	else if (walk == DCPROF_WALK_NOT_BRIEF)
		dcprof_resolve_drop_held(resolver);
	else
		finish_unusual(cpu, sample, room, walk == DCPROF_WALK_DONE);
	return walk != DCPROF_WALK_NOT_BRIEF;
}

/* The registers with which the task entered the kernel; else NULL, and why in @sample. */
static struct pt_regs *saved_user_regs(struct dcprof_sample *sample)
{
	struct pt_regs *regs = task_pt_regs(current);

	/*
	 * For part of exec, the old program's registers sit beside the new one's mappings.
	 * If it then fails, they stay until the task has died. end_code is set last.
	 */
	if (current->in_execve || (current->mm && !READ_ONCE(current->mm->end_code))) {
		sample->end = DCPROF_END_IN_EXEC;
		return NULL;
	}
	if (!current->mm || (current->flags & DCPROF_COMPAT_PF_NO_USER) || !user_mode(regs)) {
		sample->end = DCPROF_END_NO_USER;
		return NULL;
	}
	return regs;
}

/*
 * Hard interrupt context, in the sampled task. Address spaces are switched with
 * interrupts off, so the one that is loaded is current->mm. Returns as finish_user().
 */
static __always_inline bool finish(struct dcprof_cpu *cpu, struct dcprof_sample *sample, u32 room,
				   struct pt_regs *regs, bool flat, bool briefly)
{
	dcprof_task_fill(cpu->recording->ns, &cpu->task, &sample->task);
	if (sample->flags & DCPROF_SAMPLE_KERNEL)
		regs = flat ? NULL : saved_user_regs(sample);
	if (regs)
		return finish_user(cpu, sample, room, regs, flat, briefly);
	keep(cpu, sample, room);
	return true;
}

/* The thread has run on, or left the CPU, since the NMI. Its stack tells nothing now. */
static void finish_switched(struct dcprof_cpu *cpu, struct dcprof_sample *sample, u32 room,
			    unsigned long ip)
{
	if (cpu->recording->config.call_graph != DCPROF_CALL_GRAPH_NONE)
		sample->end = sample->task.flags & DCPROF_TASK_KERNEL_THREAD ? DCPROF_END_NO_USER :
									       DCPROF_END_SWITCHED;
	if (!(sample->flags & DCPROF_SAMPLE_KERNEL)) {
		dcprof_sample_frames(sample)[0] = (struct dcprof_frame) {
			.address = ip,
			.place = DCPROF_PLACE(DCPROF_FRAME_UNRESOLVED, 0,
					      DCPROF_UNRESOLVED_SWITCHED),
		};
		sample->nr_user = 1;
	}
	dcprof_stats_count_details(&cpu->counts, sample);
	keep(cpu, sample, room);
}

static void finish_staged(struct dcprof_cpu *cpu, struct dcprof_staged *staged)
{
	const bool flat = cpu->recording->config.call_graph == DCPROF_CALL_GRAPH_NONE;
	const bool same_task = staged->task == current &&
			       staged->exec_id == current->self_exec_id &&
			       staged->start_time == current->start_time;
	struct dcprof_sample *sample = dcprof_ring_next(&cpu->ring);
	const u32 room = dcprof_ring_room(&cpu->ring);
	struct pt_regs *regs = task_pt_regs(current);

	dcprof_assert_sampler();
	if (room < cpu->recording->min_room) {
		lose(cpu);
		return;
	}
	*sample = staged->sample;
	memcpy(dcprof_sample_chain(sample), staged->chain, sample->nr_kernel * sizeof(u64));

	if (!same_task) {
		finish_switched(cpu, sample, room, staged->ip);
	} else if ((sample->flags & DCPROF_SAMPLE_KERNEL) ||
		   (instruction_pointer(regs) == staged->ip &&
		    user_stack_pointer(regs) == staged->sp && current->mm && !current->in_execve)) {
		finish(cpu, sample, room, regs, flat, false);
	} else if (user_mode(regs) && current->mm && !current->in_execve) {
		/*
		 * The irq_work came some instructions late. That is too soon for the thread
		 * to have changed its mappings, but not its stack.
		 */
		struct pt_regs then = *regs;

		instruction_pointer_set(&then, staged->ip);
		if (!flat)
			sample->end = DCPROF_END_SWITCHED;
		dcprof_task_fill(cpu->recording->ns, &cpu->task, &sample->task);
		finish_user(cpu, sample, room, &then, true, false);
	} else {
		finish_switched(cpu, sample, room, staged->ip);
	}
}

/* Hard interrupt context, on PREEMPT_RT too. What an NMI adds meanwhile waits for the next run. */
static void drain_staged(struct irq_work *work)
{
	struct dcprof_cpu *cpu = container_of(work, struct dcprof_cpu, staged_work);
	struct pmu *paused = dcprof_pmu_pause(cpu);
	const unsigned int head = READ_ONCE(cpu->staged_head);
	u64 sampled, begun, now;

	barrier();
	if (cpu->staged_tail != head) {
		sampled = cpu->staged[cpu->staged_tail % DCPROF_NR_STAGED].sample.time;
		begun = ktime_get_mono_fast_ns();
		while (cpu->staged_tail != head) {
			finish_staged(cpu, &cpu->staged[cpu->staged_tail % DCPROF_NR_STAGED]);
			barrier();
			WRITE_ONCE(cpu->staged_tail, cpu->staged_tail + 1);
		}
		now = ktime_get_mono_fast_ns();
		cpu->own_ns += now - begun;
		dcprof_budget_charge_staged(&cpu->budget, sampled, begun, now);
	}
	dcprof_pmu_resume(paused);
}

/*
 * Queue a sample, or count it as lost. NMI context too: no lock, no
 * reference, no user memory, and nothing that finish() uses.
 */
static noinline void stage(struct dcprof_counter *counter, u64 now, u64 period, u16 flags,
			   struct pt_regs *regs)
{
	struct dcprof_cpu *cpu = counter->cpu;
	struct dcprof_staged *staged;

	/* An NMI can interrupt the staging only where a handler has come here from elsewhere. */
	if (READ_ONCE(cpu->staging) || dcprof_budget_is_resting(&cpu->budget)) {
		local64_inc(&cpu->counts.lost[DCPROF_LOST_BACKLOG]);
		return;
	}
	WRITE_ONCE(cpu->staging, true);
	barrier();

	if (cpu->staged_head - READ_ONCE(cpu->staged_tail) == DCPROF_NR_STAGED) {
		local64_inc(&cpu->counts.lost[DCPROF_LOST_BACKLOG]);
	} else {
		staged = &cpu->staged[cpu->staged_head % DCPROF_NR_STAGED];
		begin(&staged->sample, counter, now, period, flags, regs);
		dcprof_task_identify(cpu->recording->ns, &staged->sample.task);
		staged->task = current;
		staged->start_time = current->start_time;
		staged->exec_id = current->self_exec_id;
		staged->ip = instruction_pointer(regs);
		staged->sp = user_stack_pointer(regs);
		barrier();
		WRITE_ONCE(cpu->staged_head, cpu->staged_head + 1);
		irq_work_queue(&cpu->staged_work);
	}

	barrier();
	WRITE_ONCE(cpu->staging, false);
}

/* The overflow handler. NMI or hard interrupt context. */
void dcprof_capture(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs)
{
	struct dcprof_counter *counter = event->overflow_handler_context;
	struct dcprof_cpu *cpu = counter->cpu;
	struct dcprof_sample *sample;
	u64 period = data->period;
	struct pmu *paused;
	u64 now, ended;
	u16 flags = 0;
	u32 room;

	if (unlikely(event->hw.interrupts == THROTTLED)) {
		local64_inc(&cpu->counts.throttles);
		flags = DCPROF_SAMPLE_THROTTLED;
	}
	if (!dcprof_target_has_current(&cpu->recording->target)) {
		local64_inc(&cpu->counts.filtered);
		return;
	}
	local64_inc(&cpu->counts.taken);
	now = ktime_get_mono_fast_ns();
	if (counter->is_timer)
		period = dcprof_timer_period(counter, event, period, now);

	if (in_nmi() || unlikely(!in_hardirq() || (READ_ONCE(dcprof_debug) & DCPROF_DEBUG_STAGE))) {
		if (in_nmi())
			local64_inc(&cpu->counts.nmis);
		stage(counter, now, period, flags, regs);
		if (counter->is_timer)
			dcprof_timer_delay(counter, event, period, 0);
		return;
	}
	dcprof_assert_sampler();

	room = dcprof_ring_room(&cpu->ring);
	if (unlikely(room < cpu->recording->min_room)) {
		lose(cpu);
		return;
	}
	sample = dcprof_ring_next(&cpu->ring);
	if (cpu->recording->config.call_graph == DCPROF_CALL_GRAPH_NONE) {
		begin(sample, counter, now, period, flags, regs);
		finish(cpu, sample, room, regs, true, false);
		return;
	}

	paused = counter->is_timer ? dcprof_pmu_pause(cpu) : NULL;
	begin(sample, counter, now, period, flags, regs);
	if (unlikely(!finish(cpu, sample, room, regs, false, !counter->is_timer)))
		stage(counter, now, period, flags, regs);
	ended = ktime_get_mono_fast_ns();
	cpu->own_ns += ended - now;
	dcprof_budget_charge_walk(&cpu->budget, sample, ended);
	if (counter->is_timer)
		dcprof_timer_delay(counter, event, period, ended - now);
	dcprof_pmu_resume(paused);
}

void dcprof_capture_init(struct dcprof_cpu *cpu)
{
	BUILD_BUG_ON(offsetof(struct dcprof_staged, chain) != sizeof(struct dcprof_sample));
	cpu->staged_work = IRQ_WORK_INIT_HARD(drain_staged);
}
