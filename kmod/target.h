/* SPDX-License-Identifier: GPL-2.0 */
/* Whose samples a recording keeps. */
#ifndef DCPROF_TARGET_H
#define DCPROF_TARGET_H

#include <linux/sched/signal.h>

#include <dcprof.h>

#define DCPROF_MAX_IDS	4096

struct tracepoint;

struct dcprof_target {
	enum dcprof_filter kind;
	struct pid *process;	/* the one that @kind names, or the reader for a user's processes */
	u64 exec_id;		/* that process's, at the start */
	kuid_t uid;
	struct pid **threads;	/* sorted by address */
	unsigned int nr_threads;
	unsigned long *members;	/* of the trees: a bit for each process id of the machine */
	struct list_head link;	/* among the targets with @members */
};

/* These may sleep. */
int dcprof_target_init(struct dcprof_target *target, const struct dcprof_config *config);
void dcprof_target_destroy(struct dcprof_target *target);
int dcprof_targets_init(void);
void dcprof_targets_exit(void);

/* NULL if the kernel has none of that name. */
struct tracepoint *dcprof_tracepoint(const char *name);

bool dcprof_target_judge(const struct dcprof_target *target, const struct task_struct *task);

/* Whether @task is wanted. Any context with interrupts off. */
static __always_inline bool dcprof_target_has(const struct dcprof_target *target,
					      const struct task_struct *task)
{
	return target->kind == DCPROF_FILTER_ALL || dcprof_target_judge(target, task);
}

/* NULL once the process has been reaped. */
static inline struct pid *dcprof_process_of(const struct task_struct *task)
{
	return READ_ONCE(task->signal->pids[PIDTYPE_TGID]);
}

#endif /* DCPROF_TARGET_H */
