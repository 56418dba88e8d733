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
void dcprof_task_refresh(struct pid_namespace *ns, struct dcprof_task_cache *cache);

/* The parts of an identity that can change at any time. Any context with interrupts off. */
static __always_inline void dcprof_task_label(struct dcprof_task *identity)
{
#ifdef CONFIG_CGROUPS
	identity->cgroup = cgroup_id(rcu_dereference_sched(current->cgroups)->dfl_cgrp);
#endif
	memcpy(identity->comm, current->comm, sizeof(identity->comm));
}

/* Give the current task's @identity, with its ids in @ns. Hard interrupt context. */
static __always_inline void dcprof_task_fill(struct pid_namespace *ns,
					     struct dcprof_task_cache *cache,
					     struct dcprof_task *identity)
{
	const struct task_struct *task = current;

	if (cache->task != task || cache->start_time != task->start_time ||
	    cache->exec_id != task->self_exec_id || cache->epoch != READ_ONCE(dcprof_cookie_epoch))
		dcprof_task_refresh(ns, cache);
	memcpy(identity, &cache->identity, offsetof(struct dcprof_task, comm));
	dcprof_task_label(identity);
	if (cache->exe)
		dcprof_cookie_use(cache->exe);
}

#endif /* DCPROF_TASK_H */
