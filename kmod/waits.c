// SPDX-License-Identifier: GPL-2.0
/*
 * The module's side of include/waits: two probes in the scheduler.
 *
 * They run under its locks with interrupts off, so they can do no more than an NMI can,
 * and stage their samples. The probe of a switch still runs in the thread that leaves.
 * An irq_work then finds itself in the one that has waited, as that lets interrupts in.
 */
#include <asm/syscall.h>
#include <linux/tracepoint.h>
#include <linux/vmalloc.h>
#include <trace/events/sched.h>

#include "stage.h"
#include "waits.h"

/* NULL if there is no place for @task. A new one begins in @state. */
static struct dcprof_waiter *waiter_of(struct dcprof_cpu *cpu, struct task_struct *task, u64 now,
				       enum dcprof_waiter_state state)
{
	struct dcprof_recording *recording = cpu->recording;
	struct dcprof_waiters *table = recording->waiters;
	u64 place = dcprof_waiter_find(table, task->pid);
	struct dcprof_waiter *waiter;

	if (unlikely(place == DCPROF_WAITERS))
		place = dcprof_waiter_add(table, task->pid);
	else if (likely(!dcprof_waiter_is_stale(&table->waiters[place], task->start_time)))
		return &table->waiters[place];
	if (place == DCPROF_WAITERS)
		return NULL;
	waiter = &table->waiters[place];
	waiter->pid = pid_nr_ns(dcprof_process_of(task), recording->ns);
	waiter->tid = pid_nr_ns(READ_ONCE(task->thread_pid), recording->ns);
	dcprof_waiter_init(waiter, table, &cpu->waits.pace, task->start_time, now, state);
	return waiter;
}

static bool is_followed(const struct dcprof_recording *recording, const struct task_struct *task)
{
	return task->pid && dcprof_target_has(&recording->target, task);
}

static int syscall_of_current(void)
{
	struct pt_regs *regs = task_pt_regs(current);

	if ((current->flags & DCPROF_COMPAT_PF_NO_USER) || dcprof_arch_is_32bit(regs))
		return DCPROF_NO_SYSCALL;
	return syscall_get_nr(current, regs);
}

/* Sample the current task, as event number @index after the counters. Interrupts are off. */
static void sample_wait(struct dcprof_cpu *cpu, unsigned int index, const struct dcprof_wait *wait,
			bool with_user)
{
	const struct dcprof_overflow overflow = {
		.counter = &cpu->waits.counters[index],
		.time = ktime_get_mono_fast_ns(),
		.wait = wait,
		.without_user = !with_user,
	};

	local64_inc(&cpu->counts.taken);
	if (READ_ONCE(cpu->is_counting))
		dcprof_stage(&overflow, NULL);
	else
		local64_inc(&cpu->counts.lost[DCPROF_LOST_BACKLOG]);
}

/* Hard interrupt context. */
static void sample_returned(struct irq_work *work)
{
	struct dcprof_cpu *cpu = container_of(work, struct dcprof_cpu, waits.work);
	struct dcprof_wait *wait = &cpu->waits.due;
	struct pt_regs *regs = task_pt_regs(current);
	unsigned long arguments[6];

	if (cpu->waits.task != current)
		return;
	cpu->waits.task = NULL;
	/* If the interrupt came late, the thread may have gone on. */
	if (instruction_pointer(regs) != cpu->waits.pc ||
	    user_stack_pointer(regs) != cpu->waits.sp) {
		wait->syscall = DCPROF_NO_SYSCALL;
		sample_wait(cpu, 0, wait, false);
		return;
	}
	syscall_get_arguments(current, regs, arguments);
	wait->argument = arguments[0];
	wait->syscall = syscall_of_current();
	sample_wait(cpu, 0, wait, true);
}

static void make_due(struct dcprof_cpu *cpu, struct task_struct *task,
		     const struct dcprof_wait *wait)
{
	if (cpu->waits.task || !READ_ONCE(cpu->is_counting)) {
		local64_inc(&cpu->counts.taken);
		local64_inc(&cpu->counts.lost[DCPROF_LOST_BACKLOG]);
	}
	if (!READ_ONCE(cpu->is_counting))
		return;
	cpu->waits.due = *wait;
	cpu->waits.due.flags |= (task->in_iowait ? DCPROF_WAIT_IO : 0) |
				(task->flags & PF_KTHREAD ? DCPROF_WAIT_KERNEL_THREAD : 0);
	cpu->waits.task = task;
	cpu->waits.pc = instruction_pointer(task_pt_regs(task));
	cpu->waits.sp = user_stack_pointer(task_pt_regs(task));
	irq_work_queue(&cpu->waits.work);
}

static void on_switch(void *data, bool preempt, struct task_struct *prev, struct task_struct *next,
		      unsigned int prev_state)
{
	struct dcprof_recording *recording = data;
	struct dcprof_cpu *cpu = this_cpu_ptr(recording->cpus);
	struct dcprof_waiters *table = recording->waiters;
	const unsigned int state = preempt ? TASK_RUNNING : prev_state;
	const bool follows_prev = state != TASK_DEAD && is_followed(recording, prev);
	const bool follows_next = is_followed(recording, next);
	const u64 now = follows_prev || follows_next ? ktime_get_mono_fast_ns() : 0;
	struct dcprof_waiter *waiter;
	struct dcprof_wait wait;

	if (!READ_ONCE(table->started))
		return;
	if (follows_prev) {
		waiter = waiter_of(cpu, prev, now, DCPROF_WAITER_RUNNING);
		if (waiter)
			dcprof_waiter_leave(waiter, now, state);
	} else if (prev->pid) {
		const u64 place = dcprof_waiter_find(table, prev->pid);

		if (place < DCPROF_WAITERS)
			WRITE_ONCE(table->keys[place], 0);
	}

	waiter = follows_next ? waiter_of(cpu, next, now, DCPROF_WAITER_RUNNABLE) : NULL;
	if (waiter && dcprof_waiter_return(waiter, &cpu->waits.pace, now, &wait))
		make_due(cpu, next, &wait);
}

static void on_waking(void *data, struct task_struct *task)
{
	struct dcprof_recording *recording = data;
	struct dcprof_cpu *cpu = this_cpu_ptr(recording->cpus);
	const bool by_task = in_task() && current->pid;
	struct dcprof_waiter *waiter;
	struct dcprof_wait wait;
	u64 now;

	if (!READ_ONCE(recording->waiters->started) || !is_followed(recording, task))
		return;
	now = ktime_get_mono_fast_ns();
	waiter = waiter_of(cpu, task, now, dcprof_compat_is_on_cpu(task) ? DCPROF_WAITER_RUNNING :
									   DCPROF_WAITER_BLOCKED);
	if (!waiter || !dcprof_waiter_wake(waiter, &cpu->waits.pace, now, &wait))
		return;
	dcprof_waiter_note_waker(waiter, by_task, syscall_of_current(), &wait);
	sample_wait(cpu, 1, &wait, by_task && is_followed(recording, current));
}

s64 dcprof_waits_tick(struct dcprof_cpu *cpu, u64 now, u64 period)
{
	struct dcprof_waiter *waiter;

	if (!current->pid || !READ_ONCE(cpu->recording->waiters->started))
		return 0;
	waiter = waiter_of(cpu, current, now, DCPROF_WAITER_RUNNING);
	return waiter ? dcprof_waiter_tick(waiter, now, period) : 0;
}

int dcprof_waits_init(struct dcprof_recording *recording)
{
	unsigned int number, i;

	if (!(recording->config.flags & DCPROF_CONFIG_WAITS))
		return 0;
	for_each_possible_cpu(number) {
		struct dcprof_cpu *cpu = per_cpu_ptr(recording->cpus, number);

		cpu->waits.work = IRQ_WORK_INIT_HARD(sample_returned);
		for (i = 0; i < ARRAY_SIZE(cpu->waits.counters); i++) {
			cpu->waits.counters[i].cpu = cpu;
			cpu->waits.counters[i].index = recording->config.nr_events + i;
		}
	}
	recording->waiters = vmalloc_user(sizeof(*recording->waiters));
	return recording->waiters ? 0 : -ENOMEM;
}

void dcprof_waits_destroy(struct dcprof_recording *recording)
{
	vfree(recording->waiters);
}

int dcprof_waits_start(struct dcprof_recording *recording)
{
	struct tracepoint *switches = dcprof_tracepoint("sched_switch");
	struct tracepoint *wakings = dcprof_tracepoint("sched_waking");
	int err;

	if (!recording->waiters)
		return 0;
	if (!switches || !wakings)
		return -ENOENT;
	/* The types of the probes are checked here, and nowhere else. */
	check_trace_callback_type_sched_switch(on_switch);
	check_trace_callback_type_sched_waking(on_waking);

	memset(recording->waiters, 0, sizeof(*recording->waiters));
	err = tracepoint_probe_register(switches, on_switch, recording);
	if (err)
		return err;
	err = tracepoint_probe_register(wakings, on_waking, recording);
	if (err) {
		tracepoint_probe_unregister(switches, on_switch, recording);
		tracepoint_synchronize_unregister();
		return err;
	}
	WRITE_ONCE(recording->waiters->started, ktime_get_mono_fast_ns());
	return 0;
}

void dcprof_waits_stop(struct dcprof_recording *recording)
{
	if (!recording->waiters || !recording->waiters->started)
		return;
	WRITE_ONCE(recording->waiters->started, 0);
	tracepoint_probe_unregister(dcprof_tracepoint("sched_waking"), on_waking, recording);
	tracepoint_probe_unregister(dcprof_tracepoint("sched_switch"), on_switch, recording);
	tracepoint_synchronize_unregister();
}
