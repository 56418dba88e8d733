/* SPDX-License-Identifier: GPL-2.0 */
/* Who the current task is, and whether the recording wants it. */
#ifndef DCPROF_TASK_H
#define DCPROF_TASK_H

#include <linux/cgroup.h>
#include <linux/sched.h>

#include "cookies.h"

struct dcprof_task_filter {
	enum dcprof_filter kind;
	struct pid *root;
	u64 root_exec_id;
	struct pid_namespace *ns;	/* the reader's */
};

enum dcprof_verdict {
	DCPROF_UNWANTED,
	DCPROF_WANTED,
	DCPROF_UNDECIDED,	/* it has too many ancestors for a brief look */
};

/*
 * The task that this CPU sampled last. Until it execs, its ids and its executable
 * stay the same, and so does its descent from the filter's root.
 */
struct dcprof_task_cache {
	const struct task_struct *task;	/* only compared */
	u64 start_time;
	u64 exec_id;
	unsigned long epoch;
	unsigned long refreshes;	/* while it stays, so do the mm and the cookies' pointers */
	enum dcprof_verdict verdict;
	struct dcprof_cookie *exe;
	struct dcprof_task identity;
};

int dcprof_task_filter_init(struct dcprof_task_filter *filter, const struct dcprof_config *config);
void dcprof_task_filter_destroy(struct dcprof_task_filter *filter);
enum dcprof_verdict dcprof_task_judge(const struct dcprof_task_filter *filter, bool briefly);
void dcprof_task_identify(const struct dcprof_task_filter *filter, struct dcprof_task *identity);
void dcprof_task_refresh(const struct dcprof_task_filter *filter, struct dcprof_task_cache *cache,
			 bool briefly);

/* The parts of an identity that can change at any time. Any context with interrupts off. */
static __always_inline void dcprof_task_label(struct dcprof_task *identity)
{
#ifdef CONFIG_CGROUPS
	identity->cgroup = cgroup_id(rcu_dereference_sched(current->cgroups)->dfl_cgrp);
#endif
	memcpy(identity->comm, current->comm, sizeof(identity->comm));
}

/* Bring @cache up to date, and say if the task is known to be wanted. Hard interrupt context. */
static __always_inline bool dcprof_task_lookup(const struct dcprof_task_filter *filter,
					       struct dcprof_task_cache *cache, bool briefly)
{
	const struct task_struct *task = current;

	if (cache->task != task || cache->start_time != task->start_time ||
	    cache->exec_id != task->self_exec_id || cache->epoch != READ_ONCE(dcprof_cookie_epoch))
		dcprof_task_refresh(filter, cache, briefly);
	return cache->verdict == DCPROF_WANTED;
}

/* Copy out what dcprof_task_lookup() has just found. */
static __always_inline void dcprof_task_fill(struct dcprof_task_cache *cache,
					     struct dcprof_task *identity)
{
	memcpy(identity, &cache->identity, offsetof(struct dcprof_task, comm));
	dcprof_task_label(identity);
	if (cache->exe)
		dcprof_cookie_use(cache->exe);
}

#endif /* DCPROF_TASK_H */
