// SPDX-License-Identifier: GPL-2.0
/*
 * The current task's identity.
 *
 * A task goes on running for a moment after it has been reaped. Its links to other
 * tasks are no longer kept up then, so they are followed only if pid_alive().
 */
#include <linux/file.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>

#include "target.h"
#include "task.h"

/* All but the executable. Any context with interrupts off. */
void dcprof_task_identify(struct pid_namespace *ns, struct dcprof_task *identity)
{
	struct task_struct *task = current;
	const struct task_struct *leader = pid_alive(task) ? READ_ONCE(task->group_leader) : task;
	struct pid *process = dcprof_process_of(task);

	*identity = (struct dcprof_task) {
		.flags = task->flags & PF_KTHREAD ? DCPROF_TASK_KERNEL_THREAD : 0,
		.generation = leader->start_time + task->self_exec_id,
	};
	if (ns == &init_pid_ns) {
		identity->pid = task->tgid;
		identity->tid = task->pid;
	} else {
		identity->pid = pid_nr_ns(process, ns);
		identity->tid = pid_nr_ns(READ_ONCE(task->thread_pid), ns);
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
	cache->exe = dcprof_cookie_find(file) ?: dcprof_cookie_add(file);
	fput(file);

	if (cache->exe)
		cache->identity.exe = cache->exe->id;
	return cache->exe;
}

/* Hard interrupt context, not NMI. */
void dcprof_task_refresh(struct pid_namespace *ns, struct dcprof_task_cache *cache)
{
	/* Before the lookup. Pairs with dcprof_cookie_unhash(). */
	cache->epoch = smp_load_acquire(&dcprof_cookie_epoch);
	cache->refreshes++;
	cache->exe = NULL;
	dcprof_task_identify(ns, &cache->identity);

	cache->task = find_exe(cache) && !current->in_execve ? current : NULL;
	cache->start_time = current->start_time;
	cache->exec_id = current->self_exec_id;
}
