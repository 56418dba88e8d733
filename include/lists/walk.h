/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * The walk along an interpreter's lists, which the module, the BPF programs and the tool share.
 *
 * Each step takes bounded time, and is safe in any context in which dcprof_list_read() is.
 * The lists are the process's to forge, and may be cycles: the caller bounds the steps.
 */
#ifndef DCPROF_LISTS_WALK_H
#define DCPROF_LISTS_WALK_H

#include "proof.h"

/* For walks in an interrupt. Each thread that is passed over costs a step, as a frame does. */
#define DCPROF_LIST_MAX_FRAMES	1024U
#define DCPROF_LIST_MAX_STEPS	4096

/* A pthread_t points at most this far below the thread pointer, on any architecture and libc. */
#define DCPROF_LIST_PTHREAD_REACH	4096

enum dcprof_list_step {
	DCPROF_LIST_FRAME,	/* here is a frame */
	DCPROF_LIST_AGAIN,	/* none yet */
	/* The rest end the walk. */
	DCPROF_LIST_WHOLE,
	DCPROF_LIST_NO_THREAD,	/* the interpreter runs nothing in this thread */
	DCPROF_LIST_UNREADABLE,
};

/* It holds no pointers, so it can lie in a BPF map. */
struct dcprof_list_walk {
	__u64 thread_pointer;
	__u32 is_first_thread;
	__u32 has_thread;
	__u64 group;
	__u64 first_thread;
	__u64 thread;
	__u64 state;		/* the layout's field, once @has_thread */
	__u64 array;		/* the next one */
	__u64 left;		/* frames in this array, with @frame */
	__u64 frame;
	__u64 anchor;
	__u64 next_top;
	struct dcprof_list_reader reader;
};

#define GET(field, from) dcprof_list_get(memory, &walk->reader, &(field), from)

static __always_inline void dcprof_list_enter_group(struct dcprof_list_memory *memory,
						    const struct dcprof_list_layout *layout,
						    struct dcprof_list_walk *walk, __u64 group)
{
	walk->group = group;
	walk->first_thread = GET(layout->first_thread, group);
	walk->thread = walk->first_thread;
}

/* @is_first_thread: the thread's id is that of its process. */
static inline void dcprof_list_start(struct dcprof_list_memory *memory,
				     const struct dcprof_list_layout *layout,
				     struct dcprof_list_walk *walk, __u64 thread_pointer,
				     bool is_first_thread)
{
	walk->thread_pointer = thread_pointer;
	walk->is_first_thread = is_first_thread;
	walk->has_thread = 0;
	walk->state = 0;
	walk->array = 0;
	walk->left = 0;
	walk->frame = 0;
	walk->reader.failed = 0;
	walk->reader.in_use = 0;
	dcprof_list_enter_group(memory, layout, walk, GET(layout->first_group, layout->root));
}

/* A thread may have a state in several groups. It runs in the first in which it has frames. */
static __always_inline enum dcprof_list_step
dcprof_list_find_thread(struct dcprof_list_memory *memory, const struct dcprof_list_layout *layout,
			struct dcprof_list_walk *walk)
{
	const __u64 thread = walk->thread;
	__u64 top = 0;

	if (!walk->group || walk->reader.failed)
		return DCPROF_LIST_NO_THREAD;
	if (!thread) {
		dcprof_list_enter_group(memory, layout, walk,
					GET(layout->next_group, walk->group));
		return DCPROF_LIST_AGAIN;
	}

	if (!layout->pthread.loads ? walk->is_first_thread :
	    walk->thread_pointer - GET(layout->pthread, thread) < DCPROF_LIST_PTHREAD_REACH)
		top = GET(layout->top, thread);
	if (!top) {
		walk->thread = GET(layout->next_thread, thread);
		if (walk->thread == walk->first_thread)
			walk->thread = 0;
		return DCPROF_LIST_AGAIN;
	}

	walk->has_thread = 1;
	if (layout->stride)
		walk->array = top;
	else
		walk->frame = top;
	walk->state = GET(layout->state, thread);
	walk->anchor = GET(layout->first_anchor, thread);
	walk->next_top = GET(layout->next_top, walk->anchor);
	return DCPROF_LIST_AGAIN;
}

static __always_inline enum dcprof_list_step
dcprof_list_enter_array(struct dcprof_list_memory *memory, const struct dcprof_list_layout *layout,
			struct dcprof_list_walk *walk)
{
	const __u64 array = walk->array;

	if (!array)
		return DCPROF_LIST_WHOLE;
	walk->left = (__u32)GET(layout->array_length, array);
	if (walk->left)
		walk->frame = GET(layout->array_start, array) +
			      (walk->left - 1) * layout->stride;
	walk->array = GET(layout->next_array, array);
	return DCPROF_LIST_AGAIN;
}

static __always_inline void dcprof_list_pass_anchor(struct dcprof_list_memory *memory,
						    const struct dcprof_list_layout *layout,
						    struct dcprof_list_walk *walk)
{
	walk->anchor = GET(layout->next_anchor, walk->anchor);
	walk->next_top = GET(layout->next_top, walk->anchor);
}

/* For a frame that has just been left: its @stack. */
static __always_inline __u64 dcprof_list_end_run(struct dcprof_list_memory *memory,
						 const struct dcprof_list_layout *layout,
						 struct dcprof_list_walk *walk, __u64 frame)
{
	const __u64 anchor = walk->anchor;

	if (layout->next_top.loads ? walk->frame != walk->next_top :
				     !GET(layout->ends_run, frame))
		return 0;
	if (!anchor)
		return DCPROF_LIST_NO_ANCHOR;
	dcprof_list_pass_anchor(memory, layout, walk);
	return anchor;
}

/**
 * dcprof_list_step() - advance by one frame, or by one thread on the way to the first
 * @memory: the process
 * @layout: any layout
 * @walk: from dcprof_list_start()
 * @out: holds a frame if the result is DCPROF_LIST_FRAME. They come innermost first.
 *
 * Return: what the step has found.
 */
static inline enum dcprof_list_step dcprof_list_step(struct dcprof_list_memory *memory,
						     const struct dcprof_list_layout *layout,
						     struct dcprof_list_walk *walk,
						     struct dcprof_list_frame *out)
{
	const __u64 frame = walk->frame;

	if (!walk->has_thread)
		return dcprof_list_find_thread(memory, layout, walk);
	if (walk->reader.failed)
		return DCPROF_LIST_UNREADABLE;
	if (!frame)
		return dcprof_list_enter_array(memory, layout, walk);
	if (GET(layout->is_past_end, frame))
		return DCPROF_LIST_WHOLE;

	if (layout->stride)
		walk->frame = --walk->left ? frame - layout->stride : 0;
	else
		walk->frame = GET(layout->next_frame, frame);

	if (GET(layout->is_skipped, frame)) {
		if (!(layout->flags & DCPROF_LIST_SKIPPED_ON_STACK))
			return DCPROF_LIST_AGAIN;
		/* As a run begins, its anchor is linked before this frame is. */
		if (layout->next_top.loads) {
			walk->frame = walk->next_top;
			dcprof_list_pass_anchor(memory, layout, walk);
		}
		out->code = 0;
		out->proof = 0;
		out->position = 0;
		out->detail = 0;
		out->stack = frame;
		return DCPROF_LIST_FRAME;
	}

	out->stack = dcprof_list_end_run(memory, layout, walk, frame);
	out->code = GET(layout->code, frame);
	if (walk->reader.failed)
		return DCPROF_LIST_UNREADABLE;

	/* From here on a failure costs this frame its line or its name, and the walk goes on. */
	out->detail = GET(layout->detail, frame);
	out->position = GET(layout->position, frame);
	out->position -= GET(layout->origin, out->code);
	walk->reader.failed = 0;
	out->proof = dcprof_list_prove(memory, &walk->reader, layout, out->code);
	walk->reader.failed = 0;
	return DCPROF_LIST_FRAME;
}

#undef GET

/*
 * To tell which code is new, a caller keeps a table of DCPROF_LIST_SEEN_SLOTS words, each for two
 * hashes. What it forgets is merely sent again.
 */
#define DCPROF_LIST_SEEN_SLOTS	16384

static __always_inline __u64 dcprof_list_seen_hash(const struct dcprof_list_layout *layout,
						   const struct dcprof_list_frame *frame, __u32 pid)
{
	return dcprof_list_mix(layout->seed, frame->proof * 0x9e3779b97f4a7c15ULL,
			       layout->label << 32 | pid);
}

static __always_inline bool dcprof_list_was_seen(__u64 slot, __u64 hash)
{
	return slot >> 32 == hash >> 32 || (__u32)slot == hash >> 32;
}

static __always_inline __u64 dcprof_list_with_seen(__u64 slot, __u64 hash)
{
	return slot << 32 | hash >> 32;
}

#endif /* DCPROF_LISTS_WALK_H */
