/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * Which processes a layout is for, and what a walk by it adds to a sample. This is ABI.
 */
#ifndef DCPROF_LISTS_RECORD_H
#define DCPROF_LISTS_RECORD_H

#include "../dcprof.h"
#include "layout.h"

#define DCPROF_IOC_LIST_BIND	DCPROF_IOC(12)	/* struct dcprof_list_bind */

/* A flag of struct dcprof_sample: a struct dcprof_list follows its frames and its stack copy. */
#define DCPROF_SAMPLE_LIST	(1U << 5)

/* Layouts that one reader may have bound. */
#define DCPROF_LIST_MAX_BOUND	4096

#define DCPROF_LIST_MAX_CODES	8

/*
 * The three addresses are those of /proc/PID/stat. A fork keeps them and an exec chooses
 * them anew, so a layout passes to a child, and ends at exec, with no hook on either.
 */
struct dcprof_list_key {
	__u64 start_code;
	__u64 start_stack;
	__u64 start_brk;
	/* 0; or the one of those processes that has another layout than the rest. */
	__u64 pid;
};

/*
 * LIST_BIND, after CONFIGURE (else EINVAL), makes this reader's samples of some processes
 * carry the frames that their interpreter keeps in the heap. It replaces what
 * was bound to the key; with no @layout it only removes that (ENOENT: there was none).
 * ENOSPC: DCPROF_LIST_MAX_BOUND are bound. An older module gives ENOTTY.
 */
struct dcprof_list_bind {
	__u32 size;
	__u32 flags;		/* none yet */
	__aligned_u64 key;	/* pointer to a struct dcprof_list_key */
	__aligned_u64 layout;	/* pointer to a struct dcprof_list_layout, or 0 */
	__u32 layout_size;
	__u32 reserved;
};

/*
 * What follows it, innermost first:
 *
 *	__u64 stack_pointers[nr_stack_pointers];	of the sample's first user frames
 *	struct dcprof_list_frame frames[nr_frames];
 *	struct dcprof_list_code codes[nr_codes];	some that the process has not shown before
 */
struct dcprof_list {
	__u64 label;		/* the layout's */
	__u64 state;
	__u16 nr_stack_pointers;
	__u16 nr_frames;
	__u16 nr_codes;
	__u16 end;		/* DCPROF_END_OUTERMOST, _DEPTH, _TIME or _UNREADABLE */
};

static inline __u32 dcprof_list_size(const struct dcprof_list *list)
{
	return sizeof(*list) + list->nr_stack_pointers * sizeof(__u64) +
	       list->nr_frames * sizeof(struct dcprof_list_frame) +
	       list->nr_codes * sizeof(struct dcprof_list_code);
}

#endif /* DCPROF_LISTS_RECORD_H */
