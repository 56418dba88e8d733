/* SPDX-License-Identifier: GPL-2.0 */
/* Who the current task is. */
#ifndef DCPROF_TASK_H
#define DCPROF_TASK_H

#include <linux/cgroup.h>
#include <linux/sched.h>

#include "cookies.h"

/* The task that this CPU sampled last. Until it execs, its ids and its executable stay. */
struct dcprof_task_cache {
	const struct task_struct *task;	/* only compared */
	u64 start_time;
	u64 exec_id;
	unsigned long epoch;
	unsigned long refreshes;	/* while it stays, so do the mm and the cookies' pointers */
	struct dcprof_cookie *exe;
	struct dcprof_task identity;
};

void dcprof_task_identify(struct pid_namespace *ns, struct dcprof_task *identity);
bool dcprof_task_refresh(struct pid_namespace *ns, struct dcprof_task_cache *cache, bool in_nmi);
u64 dcprof_task_exe(struct mm_struct *mm);

/* Before work on another task than the current. Returns the new count of refreshes. */
static inline unsigned long dcprof_task_forget(struct dcprof_task_cache *cache)
{
	cache->task = NULL;
	return ++cache->refreshes;
}

/* The parts of an identity that can change at any time. Any context with interrupts off. */
static __always_inline void dcprof_task_label(struct dcprof_task *identity)
{
#ifdef CONFIG_CGROUPS
	identity->cgroup = cgroup_id(rcu_dereference_sched(current->cgroups)->dfl_cgrp);
#endif
	memcpy(identity->comm, current->comm, sizeof(identity->comm));
}

/* Give the current task's @identity, with its ids in @ns. Returns as dcprof_task_refresh(). */
static __always_inline bool dcprof_task_fill(struct pid_namespace *ns,
					     struct dcprof_task_cache *cache,
					     struct dcprof_task *identity, bool in_nmi)
{
	const struct task_struct *task = current;
	bool is_whole = true;

	if (cache->task != task || cache->start_time != task->start_time ||
	    cache->exec_id != task->self_exec_id || cache->epoch != READ_ONCE(dcprof_cookie_epoch))
		is_whole = dcprof_task_refresh(ns, cache, in_nmi);
	memcpy(identity, &cache->identity, offsetof(struct dcprof_task, comm));
	dcprof_task_label(identity);
	if (cache->exe)
		dcprof_cookie_use(cache->exe);
	return is_whole;
}

#endif /* DCPROF_TASK_H */
