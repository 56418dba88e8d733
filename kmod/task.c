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

/*
 * Find the @cookie of @mm's executable. Returns false if there is such a file, but no
 * cookie. An NMI makes none, and takes no reference, which it might have to drop as the
 * last. It only compares what it reads of the file, whose memory RCU keeps.
 */
static bool find_exe(struct mm_struct *mm, struct dcprof_cookie **cookie, bool in_nmi)
{
	struct file *file;

	file = in_nmi ? rcu_dereference_sched(mm->exe_file) : dcprof_compat_get_exe(mm);
	*cookie = file ? dcprof_cookie_find(file) : NULL;
	if (file && !in_nmi) {
		*cookie = *cookie ?: dcprof_cookie_add(file);
		fput(file);
	}
	return !file || *cookie;
}

/* For the identity of a task that has @mm. Hard interrupt context, not NMI. */
u64 dcprof_task_exe(struct mm_struct *mm)
{
	struct dcprof_cookie *cookie;

	find_exe(mm, &cookie, false);
	return cookie ? dcprof_cookie_use(cookie) : 0;
}

/* Returns false if the task's executable has no cookie. */
bool dcprof_task_refresh(struct pid_namespace *ns, struct dcprof_task_cache *cache, bool in_nmi)
{
	bool is_whole = true;

	/* Before the lookup. Pairs with dcprof_cookie_unhash(). */
	cache->epoch = smp_load_acquire(&dcprof_cookie_epoch);
	cache->refreshes++;
	cache->exe = NULL;
	dcprof_task_identify(ns, &cache->identity);
	/* A kernel thread's mm is borrowed. */
	if (current->mm && !(current->flags & PF_KTHREAD))
		is_whole = find_exe(current->mm, &cache->exe, in_nmi);
	if (cache->exe)
		cache->identity.exe = cache->exe->id;

	cache->task = is_whole && !current->in_execve ? current : NULL;
	cache->start_time = current->start_time;
	cache->exec_id = current->self_exec_id;
	return is_whole;
}
