/* SPDX-License-Identifier: GPL-2.0 */
/* Tasks, across kernel versions. */
#ifndef DCPROF_COMPAT_SCHED_H
#define DCPROF_COMPAT_SCHED_H

#include <linux/sched.h>

/* Tasks that may have an mm, but never run in user mode. */
#ifdef PF_USER_WORKER
#define DCPROF_COMPAT_PF_NO_USER	(PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER)
#else
#define DCPROF_COMPAT_PF_NO_USER	(PF_KTHREAD | PF_IO_WORKER)
#endif

static inline bool dcprof_compat_is_on_cpu(const struct task_struct *task)
{
#ifdef CONFIG_SMP
	return READ_ONCE(task->on_cpu);
#else
	return task == current;
#endif
}

#endif /* DCPROF_COMPAT_SCHED_H */
