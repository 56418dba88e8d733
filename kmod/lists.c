// SPDX-License-Identifier: GPL-2.0
/*
 * The module's side of the walk in include/lists.
 *
 * The walker is safe with any layout, so none is checked. The lists are the process's to
 * forge: a walk is bounded by its count of steps, and is paid for from the CPU's budget.
 */
#include <linux/hashtable.h>
#include <linux/slab.h>

#include <lists/walk.h>

#include "lists.h"
#include "user.h"

/* So many steps cost about what DCPROF_SHORT_WALK native frames do. */
#define SHORT_LIST_WALK		16U
/* Without a call graph a walk ends at its first function. A few frames may come before. */
#define MAX_FLAT_LIST_FRAMES	4

struct bound_layout {
	struct hlist_node node;
	struct rcu_head rcu;
	struct dcprof_list_key key;
	struct dcprof_list_layout layout;
};

struct dcprof_lists {
	/* Changed under lists_mutex, and read with interrupts off. */
	DECLARE_HASHTABLE(table, 10);
	unsigned int count;
	/* All CPUs share these. A race only has some code sent again. */
	u64 seen[DCPROF_LIST_SEEN_SLOTS];
	struct dcprof_list_walk __percpu *walks;
	u64 stack_pointers[];	/* config.max_frames for each CPU */
};

static DEFINE_MUTEX(lists_mutex);

/* It is always the current task's memory, with page faults disabled. */
struct dcprof_list_memory {
};

static __always_inline bool dcprof_list_load(struct dcprof_list_memory *memory, u64 object,
					     int offset, u64 *word)
{
	return dcprof_user_read(NULL, object + offset, word, 1);
}

static inline bool dcprof_list_read(struct dcprof_list_memory *memory, u64 address, void *to,
				    u32 size)
{
	return dcprof_user_copy(NULL, address, to, size);
}

static struct hlist_head *bucket_of(struct dcprof_lists *lists, const struct dcprof_list_key *key)
{
	return &lists->table[hash_64(key->start_stack + key->pid, HASH_BITS(lists->table))];
}

static struct bound_layout *find_bound(struct dcprof_lists *lists,
				       const struct dcprof_list_key *key)
{
	struct bound_layout *bound;

	hlist_for_each_entry_rcu(bound, bucket_of(lists, key), node,
				 irqs_disabled() || lockdep_is_held(&lists_mutex))
		if (!memcmp(&bound->key, key, sizeof(*key)))
			return bound;
	return NULL;
}

noinline const struct dcprof_list_layout *dcprof_lists_find(struct dcprof_cpu *cpu,
							    const struct dcprof_task *task)
{
	/* Pairs with the release in insert_bound(). */
	struct dcprof_lists *lists = smp_load_acquire(&cpu->recording->lists);
	const struct mm_struct *mm = current->mm;
	struct dcprof_list_key key = {
		READ_ONCE(mm->start_code), READ_ONCE(mm->start_stack), READ_ONCE(mm->start_brk)
	};
	struct bound_layout *bound = find_bound(lists, &key);

	if (!bound)
		return NULL;
	key.pid = task->pid;
	bound = find_bound(lists, &key) ?: bound;
	cpu->stack_pointers =
		&lists->stack_pointers[(size_t)cpu->number * cpu->recording->config.max_frames];
	return &bound->layout;
}

static u32 max_list_frames(u32 max_frames)
{
	return max_frames == 1 ? MAX_FLAT_LIST_FRAMES : min(max_frames, DCPROF_LIST_MAX_FRAMES);
}

u32 dcprof_lists_max_bytes(u32 max_frames)
{
	const struct dcprof_list longest = {
		.nr_stack_pointers = max_frames,
		.nr_frames = max_list_frames(max_frames),
		.nr_codes = DCPROF_LIST_MAX_CODES,
	};

	return dcprof_list_size(&longest);
}

/* Give @list at most @most frames, in at most *@steps steps. Leaves the count of those there. */
static void walk_list(const struct dcprof_list_layout *layout, struct dcprof_list_walk *walk,
		      struct dcprof_list *list, struct dcprof_list_frame *frames, u32 most,
		      bool one_function, u32 *steps)
{
	struct dcprof_list_memory memory;
	u32 taken = 0;

	list->end = *steps < DCPROF_LIST_MAX_STEPS ? DCPROF_END_TIME : DCPROF_END_DEPTH;
	dcprof_list_start(&memory, layout, walk, dcprof_arch_thread_pointer(),
			  thread_group_leader(current));
	while (taken < *steps) {
		struct dcprof_list_frame *frame = &frames[list->nr_frames];
		const enum dcprof_list_step step = dcprof_list_step(&memory, layout, walk, frame);

		taken++;
		if (step == DCPROF_LIST_AGAIN)
			continue;
		if (step != DCPROF_LIST_FRAME) {
			list->end = step == DCPROF_LIST_WHOLE ? DCPROF_END_OUTERMOST :
								DCPROF_END_UNREADABLE;
			break;
		}
		if (++list->nr_frames == most || (one_function && frame->code)) {
			list->end = DCPROF_END_DEPTH;
			break;
		}
	}
	list->state = walk->state;
	*steps = taken;
}

/* End @list with at most @most of its frames' codes that the reader has not had. */
static void copy_new_codes(struct dcprof_lists *lists, const struct dcprof_list_layout *layout,
			   struct dcprof_list_reader *reader, struct dcprof_list *list,
			   struct dcprof_list_frame *frames, u32 most)
{
	struct dcprof_list_code *code = (void *)&frames[list->nr_frames];
	struct dcprof_list_memory memory;
	u32 i;

	reader->failed = 0;
	for (i = 0; i < list->nr_frames && most; i++) {
		const u64 hash = dcprof_list_seen_hash(layout, &frames[i], current->tgid);
		u64 *slot = &lists->seen[hash % DCPROF_LIST_SEEN_SLOTS];

		if (!frames[i].proof || dcprof_list_was_seen(READ_ONCE(*slot), hash))
			continue;
		most--;
		if (dcprof_list_copy_code(&memory, reader, layout, &frames[i], code)) {
			WRITE_ONCE(*slot, dcprof_list_with_seen(READ_ONCE(*slot), hash));
			list->nr_codes++;
			code++;
		}
	}
}

/*
 * End @sample with the current task's list, within @room. @native is what the walk of its
 * stack has come to. Returns what both have. The context is that of dcprof_walk().
 */
noinline enum dcprof_walk_result
dcprof_lists_add(struct dcprof_cpu *cpu, struct dcprof_sample *sample, u32 room,
		 const struct dcprof_list_layout *layout, enum dcprof_walk_result native,
		 unsigned int limits)
{
	const struct dcprof_config *config = &cpu->recording->config;
	const u32 wanted = max_list_frames(config->max_frames);
	const u32 allowed = dcprof_budget_depth(&cpu->budget, DCPROF_LIST_MAX_STEPS);
	const u32 most_steps = limits & DCPROF_BRIEFLY ? min(allowed, SHORT_LIST_WALK) : allowed;
	const bool has_walked = config->call_graph != DCPROF_CALL_GRAPH_NONE &&
				sample->end != DCPROF_END_SWITCHED;
	const u32 nr_pointers = has_walked ? sample->nr_user : 0;
	const u64 *pointers = cpu->stack_pointers;
	struct dcprof_list *list = (void *)sample + dcprof_sample_size(sample);
	struct dcprof_list_frame *frames = (void *)(list + 1) + nr_pointers * sizeof(u64);
	const u32 used = (void *)frames - (void *)sample;
	const u32 fit = (room - min(used, room)) / sizeof(*frames);
	struct dcprof_list_walk *walk = this_cpu_ptr(cpu->recording->lists->walks);
	u32 steps = most_steps, spare;

	cpu->stack_pointers = NULL;
	if (native != DCPROF_WALK_DONE || !fit)
		return native == DCPROF_WALK_DONE ? DCPROF_WALK_NO_ROOM : native;

	*list = (struct dcprof_list) { .label = layout->label, .nr_stack_pointers = nr_pointers };
	pagefault_disable();
	walk_list(layout, walk, list, frames, min(fit, wanted), !has_walked, &steps);
	if (list->end == DCPROF_END_TIME && most_steps < allowed &&
	    !(limits & DCPROF_LAST_CHANCE)) {
		native = DCPROF_WALK_NOT_BRIEF;
	} else if (list->nr_frames == fit && fit < wanted) {
		native = DCPROF_WALK_NO_ROOM;
	} else if (walk->has_thread) {
		spare = (fit - list->nr_frames) * sizeof(*frames) / sizeof(struct dcprof_list_code);
		copy_new_codes(cpu->recording->lists, layout, &walk->reader, list, frames,
			       min(spare, DCPROF_LIST_MAX_CODES));
		memcpy(list + 1, pointers, nr_pointers * sizeof(u64));
		sample->flags |= DCPROF_SAMPLE_LIST;
	}
	pagefault_enable();
	cpu->list_work += steps * (DCPROF_SHORT_WALK / SHORT_LIST_WALK);

	/* Nothing else pays for a sample that has no call graph, unless it was staged. */
	if (config->call_graph == DCPROF_CALL_GRAPH_NONE && !(limits & DCPROF_LAST_CHANCE))
		dcprof_budget_charge(&cpu->budget, sample->time, ktime_get_mono_fast_ns(), 1);
	return native;
}

/* @fresh is NULL to unbind. */
static int insert_bound(struct dcprof_recording *recording, const struct dcprof_list_key *key,
			struct bound_layout *fresh)
{
	const size_t pointers = (size_t)nr_cpu_ids * recording->config.max_frames;
	struct dcprof_lists *lists = recording->lists;
	struct bound_layout *old;

	lockdep_assert_held(&lists_mutex);
	if (!lists) {
		lists = kvzalloc(struct_size(lists, stack_pointers, pointers), GFP_KERNEL);
		if (!lists)
			return -ENOMEM;
		lists->walks = alloc_percpu(struct dcprof_list_walk);
		if (!lists->walks) {
			kvfree(lists);
			return -ENOMEM;
		}
		/* Pairs with dcprof_lists_find(). */
		smp_store_release(&recording->lists, lists);
	}

	old = find_bound(lists, key);
	if (!old && !fresh)
		return -ENOENT;
	if (!old && lists->count == DCPROF_LIST_MAX_BOUND)
		return -ENOSPC;
	if (fresh) {
		hlist_add_head_rcu(&fresh->node, bucket_of(lists, key));
		lists->count++;
	}
	if (old) {
		hlist_del_rcu(&old->node);
		kfree_rcu(old, rcu);
		lists->count--;
	}
	return 0;
}

int dcprof_lists_bind(struct dcprof_recording *recording, const struct dcprof_list_bind *request)
{
	struct bound_layout *fresh = NULL;
	struct dcprof_list_key key;
	int err = 0;

	if (!recording || request->reserved || request->layout_size > PAGE_SIZE)
		return -EINVAL;
	if (copy_from_user(&key, u64_to_user_ptr(request->key), sizeof(key)))
		return -EFAULT;
	if (request->layout) {
		fresh = kmalloc(sizeof(*fresh), GFP_KERNEL_ACCOUNT);
		if (!fresh)
			return -ENOMEM;
		fresh->key = key;
		err = copy_struct_from_user(&fresh->layout, sizeof(fresh->layout),
					    u64_to_user_ptr(request->layout), request->layout_size);
	}

	if (!err) {
		mutex_lock(&lists_mutex);
		err = insert_bound(recording, &key, fresh);
		mutex_unlock(&lists_mutex);
	}
	if (err)
		kfree(fresh);
	return err;
}

/* The recording has stopped. */
void dcprof_lists_destroy(struct dcprof_recording *recording)
{
	struct bound_layout *bound;
	struct hlist_node *next;
	unsigned int bucket;

	if (!recording->lists)
		return;
	hash_for_each_safe(recording->lists->table, bucket, next, bound, node)
		kfree(bound);
	free_percpu(recording->lists->walks);
	kvfree(recording->lists);
}
