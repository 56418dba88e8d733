// SPDX-License-Identifier: GPL-2.0
/*
 * A sample that its own interrupt cannot finish is staged, and an irq_work finishes
 * it as soon as interrupts are on. That is before the thread can change its mappings
 * or its stack.
 *
 * If the NMI came in the scheduler, the irq_work runs in the next task. So a staged
 * sample holds its task and that task's memory, and the stack is then read through
 * the page tables, provided that the task has not run again.
 */
#include <linux/sched/mm.h>
#include <linux/sched/task.h>

#include "own_time.h"
#include "stage.h"

static unsigned long switches_of(const struct task_struct *task)
{
	return READ_ONCE(task->nvcsw) + READ_ONCE(task->nivcsw);
}

/* Whether the task has left this CPU once since the sample, and has run nowhere since. */
static bool is_parked(const struct dcprof_cpu *cpu, const struct dcprof_staged *staged)
{
	return staged->task != current && task_cpu(staged->task) == cpu->number &&
	       switches_of(staged->task) - staged->switches <= 1;
}

/* Returns false, with nothing published or counted, if the stack cannot be read in time. */
static bool finish_parked(struct dcprof_cpu *cpu, struct dcprof_staged *staged,
			  struct dcprof_sample *sample, u32 room, unsigned int limits)
{
	struct dcprof_resolver *resolver = &cpu->resolver;
	struct dcprof_remote remote = { .pages = &resolver->pages, .mm = staged->mm };
	const bool is_32bit = dcprof_arch_is_32bit(&staged->regs);
	enum dcprof_walk_result walk;

	if (IS_ENABLED(CONFIG_PREEMPT_RT) || !is_parked(cpu, staged))
		return false;
	dcprof_resolve_begin(resolver, staged->mm, dcprof_task_forget(&cpu->task), is_32bit, false);
	if (!resolver->locked)
		return false;
	if (is_32bit)
		sample->flags |= DCPROF_SAMPLE_32BIT;
	walk = dcprof_walk(cpu, sample, room, &staged->regs, &remote, limits);
	dcprof_remote_close(&remote);
	dcprof_resolve_end(resolver);

	/* After the reads of the stack. The scheduler moves a task before it runs it. */
	smp_rmb();
	if (!is_parked(cpu, staged)) {
		dcprof_sample_rewind(sample);
		return false;
	}
	dcprof_finish_unusual(cpu, sample, room, walk == DCPROF_WALK_DONE);
	return true;
}

/* The thread has run on, or left the CPU, since the sample. */
static void finish_switched(struct dcprof_cpu *cpu, struct dcprof_staged *staged,
			    struct dcprof_sample *sample, u32 room, unsigned int limits)
{
	const bool flat = cpu->recording->config.call_graph == DCPROF_CALL_GRAPH_NONE;
	const bool in_kernel = sample->flags & DCPROF_SAMPLE_KERNEL;

	if (staged->mm)
		sample->task.exe = dcprof_task_exe(staged->mm);
	if (staged->has_regs) {
		if (in_kernel && finish_parked(cpu, staged, sample, room, limits))
			return;
		if (!flat)
			sample->end = DCPROF_END_SWITCHED;
	}
	if (!in_kernel) {
		dcprof_sample_frames(sample)[0] = (struct dcprof_frame) {
			.address = instruction_pointer(&staged->regs),
			.place = DCPROF_PLACE(DCPROF_FRAME_UNRESOLVED, 0,
					      DCPROF_UNRESOLVED_SWITCHED),
		};
		sample->nr_user = 1;
	}
	dcprof_stats_count_details(&cpu->counts, sample);
	dcprof_keep(cpu, sample, room);
}

static bool is_at(struct pt_regs *regs, struct pt_regs *other)
{
	return instruction_pointer(regs) == instruction_pointer(other) &&
	       user_stack_pointer(regs) == user_stack_pointer(other);
}

/* Returns the work that it took, in frames. A stack copy counts as the longest walk. */
static unsigned int finish_staged(struct dcprof_cpu *cpu, struct dcprof_staged *staged,
				  unsigned int limits)
{
	const bool flat = staged->without_user;
	const bool same_task = staged->task == current &&
			       staged->exec_id == current->self_exec_id &&
			       staged->start_time == current->start_time;
	struct dcprof_sample *sample = dcprof_ring_next(&cpu->ring);
	const u32 room = dcprof_ring_room(&cpu->ring);
	struct pt_regs *regs = task_pt_regs(current);
	const u32 list_work = cpu->list_work;

	dcprof_assert_sampler();
	if (room < cpu->recording->min_room) {
		dcprof_lose_to_full_ring(cpu);
		return 0;
	}
	*sample = staged->sample;
	memcpy(sample + 1, staged->rest,
	       (void *)dcprof_sample_frames(sample) - (void *)(sample + 1));

	if (same_task && (sample->flags & DCPROF_SAMPLE_KERNEL)) {
		/* The irq_work of a wait can come so late that the system call is over. */
		const bool is_late = sample->frames_at != sizeof(*sample) && staged->has_regs &&
				     !is_at(regs, &staged->regs);

		if (is_late)
			sample->end = DCPROF_END_SWITCHED;
		dcprof_finish(cpu, sample, room, regs, flat || is_late, limits);
	} else if (!same_task || !user_mode(regs) || !current->mm || current->in_execve) {
		finish_switched(cpu, staged, sample, room, limits);
	} else if (is_at(regs, &staged->regs)) {
		dcprof_finish(cpu, sample, room, regs, flat, limits);
	} else {
		/*
		 * The irq_work came some instructions late. That is too soon for the thread
		 * to have changed its mappings, but not its stack.
		 */
		if (!flat)
			sample->end = DCPROF_END_SWITCHED;
		dcprof_finish(cpu, sample, room, &staged->regs, true, limits);
	}
	return (sample->flags & DCPROF_SAMPLE_STACK ? DCPROF_MAX_FRAMES : sample->nr_user) +
	       cpu->list_work - list_work;
}

/*
 * PREEMPT_RT may not drop a task's last reference in an interrupt, and has no use for
 * the task, since it cannot lock its mappings there.
 */
static void hold_task(struct dcprof_staged *staged)
{
	staged->task = IS_ENABLED(CONFIG_PREEMPT_RT) ? current : get_task_struct(current);
	staged->mm = current->flags & PF_KTHREAD ? NULL : current->mm;
	if (staged->mm)
		mmget(staged->mm);
}

static void let_go_of_task(struct dcprof_staged *staged)
{
	if (staged->mm)
		mmput_async(staged->mm);
	if (!IS_ENABLED(CONFIG_PREEMPT_RT))
		put_task_struct(staged->task);
}

/* Hard interrupt context, on PREEMPT_RT too. What an NMI adds meanwhile waits for the next run. */
static void drain_staged(struct irq_work *work)
{
	struct dcprof_cpu *cpu = container_of(work, struct dcprof_cpu, staged_work);
	const unsigned int head = READ_ONCE(cpu->staged_head);
	unsigned int frames = 0;
	u64 sampled, begun, now;
	struct pmu *paused;

	if (cpu->staged_tail == head)
		return;
	paused = dcprof_pmu_pause(cpu);
	dcprof_producer_enter(cpu);
	sampled = cpu->staged[cpu->staged_tail % DCPROF_NR_STAGED].sample.time;
	begun = ktime_get_mono_fast_ns();

	while (cpu->staged_tail != head) {
		struct dcprof_staged *staged = &cpu->staged[cpu->staged_tail % DCPROF_NR_STAGED];
		/* This bounds the time with interrupts off: two long walks, and some short ones. */
		const unsigned int limits = frames < DCPROF_MAX_FRAMES ? 0 : DCPROF_BRIEFLY;

		frames += finish_staged(cpu, staged, limits | DCPROF_LAST_CHANCE);
		let_go_of_task(staged);
		barrier();
		WRITE_ONCE(cpu->staged_tail, cpu->staged_tail + 1);
	}

	now = ktime_get_mono_fast_ns();
	dcprof_own_time_add(cpu, now - begun);
	dcprof_budget_charge_staged(&cpu->budget, sampled, begun, now);
	dcprof_producer_leave(cpu);
	dcprof_pmu_resume(paused);
}

/* As dcprof_sample_begin(). The kernel chain begins with the module's own frames. */
static void begin_wait(struct dcprof_sample *sample, const struct dcprof_overflow *overflow)
{
	dcprof_sample_head(sample, overflow);
	sample->flags |= DCPROF_SAMPLE_KERNEL;
	sample->frames_at += sizeof(*overflow->wait);
	*(struct dcprof_wait *)(sample + 1) = *overflow->wait;
	if (!(overflow->counter->cpu->recording->config.state & DCPROF_STATE_LOCKED_DOWN))
		sample->nr_kernel = stack_trace_save((unsigned long *)dcprof_sample_chain(sample),
						     DCPROF_MAX_KERNEL_FRAMES, 0);
}

static void fill_staged(struct dcprof_staged *staged, const struct dcprof_overflow *overflow,
			const struct dcprof_sample *begun)
{
	const struct dcprof_recording *recording = overflow->counter->cpu->recording;
	struct pt_regs *regs = overflow->regs;

	if (begun) {
		staged->sample = *begun;
		memcpy(staged->rest, begun + 1, begun->nr_kernel * sizeof(u64));
	} else if (overflow->wait) {
		begin_wait(&staged->sample, overflow);
	} else {
		dcprof_sample_begin(&staged->sample, overflow);
	}
	dcprof_task_identify(recording->ns, &staged->sample.task);
	hold_task(staged);
	staged->start_time = current->start_time;
	staged->exec_id = current->self_exec_id;
	staged->switches = switches_of(current);

	/* Registers that are half saved are never used: the task is then far from the scheduler. */
	staged->without_user = overflow->without_user ||
			       recording->config.call_graph == DCPROF_CALL_GRAPH_NONE;
	if (!regs || !user_mode(regs))
		regs = staged->without_user ? NULL : dcprof_saved_user_regs(&staged->sample);
	staged->has_regs = regs;
	if (regs)
		staged->regs = *regs;
}

/*
 * Queue a sample, or count it as lost. @begun is NULL, or what dcprof_sample_begin()
 * has made of it. This takes no lock, and uses nothing that a producer does.
 */
noinline void dcprof_stage(const struct dcprof_overflow *overflow,
			   const struct dcprof_sample *begun)
{
	struct dcprof_cpu *cpu = overflow->counter->cpu;

	if (!dcprof_stage_is_open(cpu)) {
		local64_inc(&cpu->counts.lost[DCPROF_LOST_BACKLOG]);
		return;
	}
	WRITE_ONCE(cpu->staging, true);
	barrier();

	/* An NMI may have taken the last place just now. */
	if (cpu->staged_head - READ_ONCE(cpu->staged_tail) == DCPROF_NR_STAGED) {
		local64_inc(&cpu->counts.lost[DCPROF_LOST_BACKLOG]);
	} else {
		fill_staged(&cpu->staged[cpu->staged_head % DCPROF_NR_STAGED], overflow, begun);
		barrier();
		WRITE_ONCE(cpu->staged_head, cpu->staged_head + 1);
		local64_inc(&cpu->counts.staged);
		irq_work_queue(&cpu->staged_work);
	}

	barrier();
	WRITE_ONCE(cpu->staging, false);
}

/* May sleep. */
void dcprof_stage_init(struct dcprof_cpu *cpu)
{
	BUILD_BUG_ON(offsetof(struct dcprof_staged, rest) != sizeof(struct dcprof_sample));
	cpu->staged_work = IRQ_WORK_INIT_HARD(drain_staged);
}
