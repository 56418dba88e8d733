// SPDX-License-Identifier: GPL-2.0
/*
 * The current task's identity, and the filter on processes.
 *
 * A task goes on running for a moment after it has been reaped. Its links to other
 * tasks are no longer kept up then, so they are followed only if pid_alive().
 */
#include <linux/file.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>

#include "task.h"

/* Bounds the time in an irq_work. Deeper descendants are filtered out. */
#define MAX_ANCESTORS	4096
/* More than most processes have, and few enough for a counter's interrupt. */
#define FEW_ANCESTORS	32

/* May sleep. */
int dcprof_task_filter_init(struct dcprof_task_filter *filter, const struct dcprof_config *config)
{
	filter->kind = config->filter;
	if (filter->kind != DCPROF_FILTER_ALL) {
		struct task_struct *task;

		rcu_read_lock();
		task = pid_task(find_vpid(config->pid), PIDTYPE_PID);
		if (task) {
			filter->root = get_task_pid(task, PIDTYPE_TGID);
			filter->root_exec_id = READ_ONCE(task->self_exec_id);
		}
		rcu_read_unlock();
		if (!filter->root)
			return -ESRCH;
	}
	filter->ns = get_pid_ns(task_active_pid_ns(current));
	return 0;
}

void dcprof_task_filter_destroy(struct dcprof_task_filter *filter)
{
	put_pid(filter->root);
	put_pid_ns(filter->ns);
}

static struct pid *process_of(const struct task_struct *task)
{
	return READ_ONCE(task->signal->pids[PIDTYPE_TGID]);
}

static enum dcprof_verdict judge_descent(const struct pid *root, bool briefly)
{
	const unsigned int most = briefly ? FEW_ANCESTORS : MAX_ANCESTORS;
	const struct task_struct *task = current;
	unsigned int depth;

	for (depth = 0; depth < most; depth++) {
		if (!task->pid || !pid_alive(task))
			return DCPROF_UNWANTED;
		task = rcu_dereference_sched(task->real_parent);
		if (process_of(task) == root)
			return DCPROF_WANTED;
	}
	return briefly ? DCPROF_UNDECIDED : DCPROF_UNWANTED;
}

/* Only if asked @briefly can it be undecided. Any context with interrupts off. */
enum dcprof_verdict dcprof_task_judge(const struct dcprof_task_filter *filter, bool briefly)
{
	switch (filter->kind) {
	case DCPROF_FILTER_PROCESS:
		return process_of(current) == filter->root ? DCPROF_WANTED : DCPROF_UNWANTED;
	case DCPROF_FILTER_TREE:
		if (process_of(current) == filter->root)
			return DCPROF_WANTED;
		return judge_descent(filter->root, briefly);
	case DCPROF_FILTER_COMMAND:
		/* fork copies the id and exec raises it. */
		if (current->self_exec_id == filter->root_exec_id)
			return DCPROF_UNWANTED;
		return judge_descent(filter->root, briefly);
	default:
		return DCPROF_WANTED;
	}
}

/* All but the executable. Any context with interrupts off. */
void dcprof_task_identify(const struct dcprof_task_filter *filter, struct dcprof_task *identity)
{
	struct task_struct *task = current;
	const struct task_struct *leader = pid_alive(task) ? READ_ONCE(task->group_leader) : task;
	struct pid *process = process_of(task);

	*identity = (struct dcprof_task) {
		.flags = task->flags & PF_KTHREAD ? DCPROF_TASK_KERNEL_THREAD : 0,
		.generation = leader->start_time + task->self_exec_id,
	};
	if (filter->ns == &init_pid_ns) {
		identity->pid = task->tgid;
		identity->tid = task->pid;
	} else {
		identity->pid = pid_nr_ns(process, filter->ns);
		identity->tid = pid_nr_ns(READ_ONCE(task->thread_pid), filter->ns);
	}
	identity->ns_pid = process ? process->numbers[process->level].nr : identity->pid;
	dcprof_task_label(identity);
}

/* Returns false if there is an executable, but no cookie for it. */
static bool find_exe(struct dcprof_task_cache *cache)
{
	struct file *file;

	/* A kernel thread's mm is borrowed. */
	if (!current->mm || (current->flags & PF_KTHREAD))
		return true;
	file = dcprof_compat_get_exe(current->mm);
	if (!file)
		return true;
	cache->exe = dcprof_cookie_of_file(file);
	fput(file);

	if (cache->exe)
		cache->identity.exe = cache->exe->id;
	return cache->exe;
}

/* Hard interrupt context, not NMI. */
void dcprof_task_refresh(const struct dcprof_task_filter *filter, struct dcprof_task_cache *cache,
			 bool briefly)
{
	bool lasting = !current->in_execve;

	/* Before the lookup. Pairs with dcprof_cookie_unhash(). */
	cache->epoch = smp_load_acquire(&dcprof_cookie_epoch);
	cache->refreshes++;
	cache->exe = NULL;
	cache->verdict = dcprof_task_judge(filter, briefly);
	if (cache->verdict == DCPROF_WANTED) {
		dcprof_task_identify(filter, &cache->identity);
		lasting &= find_exe(cache);
	} else if (cache->verdict == DCPROF_UNDECIDED) {
		lasting = false;
	}

	cache->task = lasting ? current : NULL;
	cache->start_time = current->start_time;
	cache->exec_id = current->self_exec_id;
}
