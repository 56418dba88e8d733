// SPDX-License-Identifier: GPL-2.0
/*
 * The filter on processes.
 *
 * A process's ancestors cannot be looked up when it is sampled: it may be an orphan
 * by then. So a tree of processes is a set of ids, and at each fork the child's id
 * goes in or out, as the parent's is. That also clears an id that is being reused.
 */
#include <linux/bsearch.h>
#include <linux/cred.h>
#include <linux/slab.h>
#include <linux/sort.h>
#include <linux/tracepoint.h>

#include "target.h"

static struct tracepoint *fork_tracepoint;
static DEFINE_MUTEX(trees_mutex);
static LIST_HEAD(trees);

/* Runs in @parent, before @child is first woken. Atomic context. */
static void on_fork(void *unused, struct task_struct *parent, struct task_struct *child)
{
	struct dcprof_target *target;

	if (!thread_group_leader(child))
		return;
	/* Pairs with add_member(): this sees the parent's bit, or the scan sees the child. */
	smp_mb();

	rcu_read_lock();
	list_for_each_entry_rcu(target, &trees, link) {
		/* First, so that a bit which the scan has just set is set again. */
		if (test_bit(child->tgid, target->members))
			test_and_clear_bit(child->tgid, target->members);
		if (test_bit(parent->tgid, target->members))
			set_bit(child->tgid, target->members);
	}
	rcu_read_unlock();
}

static void add_member(struct dcprof_target *target, const struct task_struct *task)
{
	set_bit(task->tgid, target->members);
	/* Pairs with on_fork(). */
	smp_mb__after_atomic();
}

static int follow_trees(struct dcprof_target *target, const u32 *roots, u32 count)
{
	struct task_struct *task;
	u32 found;

	target->members = kvcalloc(BITS_TO_LONGS(PID_MAX_LIMIT), sizeof(long), GFP_KERNEL);
	if (!target->members)
		return -ENOMEM;
	mutex_lock(&trees_mutex);
	list_add_rcu(&target->link, &trees);
	mutex_unlock(&trees_mutex);

	rcu_read_lock();
	for (found = 0; found < count; found++) {
		task = pid_task(find_vpid(roots[found]), PIDTYPE_PID);
		if (!task)
			break;
		add_member(target, task);
	}
	/* Processes are listed oldest first, so one pass finds every generation. */
	for_each_process(task) {
		if (target->kind == DCPROF_FILTER_TREES && same_thread_group(task, current))
			continue;
		if (pid_alive(task) &&
		    test_bit(rcu_dereference(task->real_parent)->tgid, target->members))
			add_member(target, task);
	}
	rcu_read_unlock();
	return found == count ? 0 : -ESRCH;
}

static int compare_pointers(const void *a, const void *b)
{
	const void *left = *(const void *const *)a, *right = *(const void *const *)b;

	return (left > right) - (left < right);
}

static int find_threads(struct dcprof_target *target, const u32 *ids, u32 count)
{
	target->threads = kvcalloc(count, sizeof(*target->threads), GFP_KERNEL);
	if (!target->threads)
		return -ENOMEM;
	while (target->nr_threads < count) {
		struct pid *thread = find_get_pid(ids[target->nr_threads]);

		target->threads[target->nr_threads++] = thread;
		if (!thread || !pid_has_task(thread, PIDTYPE_PID))
			return -ESRCH;
	}
	sort(target->threads, count, sizeof(*target->threads), compare_pointers, NULL);
	return 0;
}

static int find_process(struct dcprof_target *target, u32 id)
{
	struct task_struct *task;

	rcu_read_lock();
	task = pid_task(find_vpid(id), PIDTYPE_PID);
	if (task) {
		target->process = get_task_pid(task, PIDTYPE_TGID);
		target->exec_id = READ_ONCE(task->self_exec_id);
	}
	rcu_read_unlock();
	return target->process ? 0 : -ESRCH;
}

static int find_listed(struct dcprof_target *target, const struct dcprof_config *config)
{
	u32 *ids;
	int err;

	if (!config->nr_ids || config->nr_ids > DCPROF_MAX_IDS)
		return -EINVAL;
	ids = vmemdup_user(u64_to_user_ptr(config->ids), config->nr_ids * sizeof(*ids));
	if (IS_ERR(ids))
		return PTR_ERR(ids);
	err = target->kind == DCPROF_FILTER_TREES ? follow_trees(target, ids, config->nr_ids) :
						    find_threads(target, ids, config->nr_ids);
	kvfree(ids);
	return err;
}

static int find_target(struct dcprof_target *target, const struct dcprof_config *config)
{
	switch (config->filter) {
	case DCPROF_FILTER_ALL:
		return 0;
	case DCPROF_FILTER_PROCESS:
		return find_process(target, config->pid);
	case DCPROF_FILTER_TREE:
	case DCPROF_FILTER_COMMAND:
	case DCPROF_FILTER_NEXT_EXEC:
		return find_process(target, config->pid) ?: follow_trees(target, &config->pid, 1);
	case DCPROF_FILTER_TREES:
	case DCPROF_FILTER_THREADS:
		return find_listed(target, config);
	case DCPROF_FILTER_USER:
		target->process = get_task_pid(current, PIDTYPE_TGID);
		target->uid = make_kuid(current_user_ns(), config->uid);
		return uid_valid(target->uid) ? 0 : -EINVAL;
	default:
		return -EINVAL;
	}
}

/* @target is zeroed. After a failure there is nothing to destroy. */
int dcprof_target_init(struct dcprof_target *target, const struct dcprof_config *config)
{
	int err;

	target->kind = config->filter;
	err = find_target(target, config);
	if (err)
		dcprof_target_destroy(target);
	return err;
}

void dcprof_target_destroy(struct dcprof_target *target)
{
	if (target->members) {
		mutex_lock(&trees_mutex);
		list_del_rcu(&target->link);
		mutex_unlock(&trees_mutex);
		synchronize_rcu();
		kvfree(target->members);
	}
	while (target->nr_threads)
		put_pid(target->threads[--target->nr_threads]);
	kvfree(target->threads);
	put_pid(target->process);
}

/* Any context with interrupts off. */
bool dcprof_target_judge(const struct dcprof_target *target, const struct task_struct *task)
{
	const struct pid *thread;

	switch (target->kind) {
	case DCPROF_FILTER_PROCESS:
		return dcprof_process_of(task) == target->process;
	case DCPROF_FILTER_THREADS:
		thread = READ_ONCE(task->thread_pid);
		return __inline_bsearch(&thread, target->threads, target->nr_threads,
					sizeof(thread), compare_pointers);
	case DCPROF_FILTER_USER:
		/* Not @cred, which a file system may have swapped for that of its mounter. */
		return uid_eq(rcu_dereference_sched(task->real_cred)->euid, target->uid) &&
		       task->pid && dcprof_process_of(task) != target->process;
	case DCPROF_FILTER_COMMAND:
		if (dcprof_process_of(task) == target->process)
			return false;
		fallthrough;
	case DCPROF_FILTER_NEXT_EXEC:
		/* fork copies the id and exec raises it. */
		if (task->self_exec_id == target->exec_id)
			return false;
		fallthrough;
	default:
		return test_bit(task->tgid, target->members);
	}
}

struct tracepoint_search {
	const char *name;
	struct tracepoint *found;
};

static void match_tracepoint(struct tracepoint *tracepoint, void *data)
{
	struct tracepoint_search *search = data;

	if (!strcmp(tracepoint->name, search->name))
		search->found = tracepoint;
}

struct tracepoint *dcprof_tracepoint(const char *name)
{
	struct tracepoint_search search = { name };

	for_each_kernel_tracepoint(match_tracepoint, &search);
	return search.found;
}

int __init dcprof_targets_init(void)
{
	fork_tracepoint = dcprof_tracepoint("sched_process_fork");
	if (!fork_tracepoint)
		return -ENOENT;
	return tracepoint_probe_register(fork_tracepoint, on_fork, NULL);
}

void dcprof_targets_exit(void)
{
	tracepoint_probe_unregister(fork_tracepoint, on_fork, NULL);
	tracepoint_synchronize_unregister();
}
