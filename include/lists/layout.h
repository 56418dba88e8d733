/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * An interpreter keeps the frames of its program in lists in the heap. A layout says
 * where, as offsets, so that the walker in walk.h needs to know no language:
 *
 *	root -> group -> group ...
 *	          '-> thread -> thread ...
 *	                '-> frame -> frame ...
 *	                      '-> code -> texts, such as its name
 *
 * Every layout is valid. A wrong one gives frames that prove nothing, and does no harm.
 */
#ifndef DCPROF_LISTS_LAYOUT_H
#define DCPROF_LISTS_LAYOUT_H

#include <linux/types.h>

#define DCPROF_LIST_MAX_LOADS	8
#define DCPROF_LIST_NR_MARKS	3
#define DCPROF_LIST_NR_TEXTS	4

/* In place of its value, the field gives whether that is 0. */
#define DCPROF_LIST_IF_ZERO	(1U << 0)

/*
 * A value that is reached from an address. Add an offset and load eight bytes, @loads
 * times; then shift right, mask and add. A null pointer on the way gives 0, and so
 * does a field that is all zeros. With no loads, only @mask and @add count.
 */
struct dcprof_list_field {
	__u64 mask;
	__s32 add;
	__u8 loads;
	__u8 shift;
	__u16 flags;
	__s16 offsets[DCPROF_LIST_MAX_LOADS];
};

/* Where an object keeps @length items, of @unit bytes each. */
struct dcprof_list_form {
	struct dcprof_list_field bytes;
	struct dcprof_list_field length;
	struct dcprof_list_field unit;
};

/* A string or a table that belongs to some code. Many have a short form and a long one. */
struct dcprof_list_text {
	struct dcprof_list_field object;	/* from the code; the rest are from this */
	struct dcprof_list_field is_absent;
	struct dcprof_list_field has_second_form;
	struct dcprof_list_form forms[2];
};

/* The frames that are skipped lie on the native stack, and each ends a run. */
#define DCPROF_LIST_SKIPPED_ON_STACK	(1U << 0)

/*
 * A *run* is the frames that one native call of the interpreter's loop has made. An
 * *anchor* is a structure in that call's native frame.
 */
struct dcprof_list_layout {
	__u64 root;
	__u64 seed;		/* of the proofs; keep it from the process */
	__u64 label;		/* passed on as it is */
	__u32 flags;
	/* If not 0, frames lie in a list of arrays, this far apart and the innermost last. */
	__u32 stride;

	struct dcprof_list_field first_group;	/* from the root */

	/* From a group. A list of threads ends in a null pointer, or is a ring. */
	struct dcprof_list_field next_group;
	struct dcprof_list_field first_thread;

	/* From a thread. With no @pthread, it is the first thread of the process. */
	struct dcprof_list_field next_thread;
	struct dcprof_list_field pthread;
	struct dcprof_list_field state;		/* passed on as it is */
	struct dcprof_list_field top;		/* the innermost frame or array */
	struct dcprof_list_field first_anchor;

	/* From an array. */
	struct dcprof_list_field next_array;
	struct dcprof_list_field array_start;
	struct dcprof_list_field array_length;

	/* From an anchor. */
	struct dcprof_list_field next_anchor;
	struct dcprof_list_field next_top;	/* the frame that follows this one's run */

	/* From a frame. */
	struct dcprof_list_field is_past_end;
	struct dcprof_list_field next_frame;
	struct dcprof_list_field is_skipped;
	struct dcprof_list_field ends_run;
	struct dcprof_list_field code;
	struct dcprof_list_field position;
	struct dcprof_list_field detail;	/* passed on as it is */

	/* From the code. The marks and the texts make its proof. */
	struct dcprof_list_field origin;	/* taken off the position */
	struct dcprof_list_field marks[DCPROF_LIST_NR_MARKS];
	struct dcprof_list_text texts[DCPROF_LIST_NR_TEXTS];
};

/* For @stack: the frame ends a run, and the layout has no anchors. */
#define DCPROF_LIST_NO_ANCHOR	1

/*
 * Code is freed, and its address used again. So a reader takes its name from @code only
 * if what it finds there has the same @proof: a hash of the name, as it was when sampled.
 */
struct dcprof_list_frame {
	__u64 code;		/* 0: no function; it may still end a run */
	__u64 proof;		/* 0: the code could not be read */
	__u64 position;
	__u64 detail;
	__u64 stack;		/* 0, or the anchor of the run that ends with this frame */
};

#define DCPROF_LIST_TEXT_BYTES	256

/* What a proof was made of, for code that may be gone before a reader can look. */
struct dcprof_list_code {
	__u64 proof;
	__u64 marks[DCPROF_LIST_NR_MARKS];
	struct {
		__u32 size;	/* may be more than @bytes holds */
		__u32 unit;	/* 0: the text is absent */
		__u8 bytes[DCPROF_LIST_TEXT_BYTES];
	} texts[DCPROF_LIST_NR_TEXTS];
};

#endif /* DCPROF_LISTS_LAYOUT_H */
