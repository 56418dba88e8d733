/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * The walk up a stack, which the module, BPF and the tool share.
 *
 * It is safe in any context in which its four functions, and the three of frame.h, are.
 * The limit on frames is what bounds it, since forged signal frames can loop.
 */
#ifndef DCPROF_UNWIND_WALK_H
#define DCPROF_UNWIND_WALK_H

#include "step.h"

/* The file that includes this defines these, so that they inline. */

/* Find the code that @frame is in. Returns DCPROF_UNWIND_MORE, or why no caller can be there. */
static inline enum dcprof_end dcprof_unwind_enter(struct dcprof_unwind_thread *thread,
						  const struct dcprof_unwind_frame *frame);
/* Whether a JIT compiler made that code. */
static inline bool dcprof_unwind_is_generated(const struct dcprof_unwind_thread *thread);
/* Add @frame to the stack, if there is room. */
static inline bool dcprof_unwind_keep(struct dcprof_unwind_thread *thread,
				      const struct dcprof_unwind_frame *frame);
/*
 * Replace @frame by its caller; as a rule, by dcprof_unwind_step() on the code's row. It may
 * go further, and add the callers in between to the stack.
 */
static inline enum dcprof_end dcprof_unwind_next(enum dcprof_unwind_arch arch,
						 struct dcprof_unwind_thread *thread,
						 struct dcprof_unwind_frame *frame);

/*
 * Whether a step has come to where the kernel started the process: no return address, and at sp
 * the count of arguments and a pointer to the first. musl's entry point on arm64 makes no call.
 */
static __always_inline bool dcprof_unwind_at_process_start(struct dcprof_unwind_thread *thread,
							   const struct dcprof_unwind_frame *frame)
{
	__u64 count, first, end;

	return !frame->pc && dcprof_unwind_read(thread, frame->sp, &count) &&
	       count - 1 < (1 << 20) && dcprof_unwind_read(thread, frame->sp + 8, &first) &&
	       first - frame->sp < (1ULL << 26) &&
	       dcprof_unwind_read(thread, frame->sp + 8 * (count + 1), &end) && !end;
}

/* Keep @frame, which has been entered, and enter its caller. Or return why the walk ends. */
static __always_inline enum dcprof_end dcprof_unwind_advance(enum dcprof_unwind_arch arch,
							     struct dcprof_unwind_thread *thread,
							     struct dcprof_unwind_frame *frame)
{
	enum dcprof_end end;

	if (!dcprof_unwind_keep(thread, frame))
		return DCPROF_END_DEPTH;
	end = dcprof_unwind_next(arch, thread, frame);
	if (__builtin_expect(end == DCPROF_UNWIND_MORE, 1))
		end = dcprof_unwind_enter(thread, frame);
	if (__builtin_expect(end != DCPROF_UNWIND_MORE, 0))
		return dcprof_unwind_at_process_start(thread, frame) ? DCPROF_END_OUTERMOST : end;
	if (__builtin_expect(frame->flags & DCPROF_FRAME_GUESSED, 0) &&
	    !dcprof_unwind_is_generated(thread) && !dcprof_unwind_confirm(arch, thread, frame))
		return DCPROF_END_NO_RULE;
	return DCPROF_UNWIND_MORE;
}

/* Keep @frame and its callers, and return why there are no more. BPF loops by bpf_loop(). */
static __always_inline enum dcprof_end dcprof_unwind_walk(enum dcprof_unwind_arch arch,
							  struct dcprof_unwind_thread *thread,
							  struct dcprof_unwind_frame *frame)
{
	enum dcprof_end end;

	/* The first address is a fact, wherever it lies. */
	dcprof_unwind_enter(thread, frame);
	do {
		end = dcprof_unwind_advance(arch, thread, frame);
	} while (__builtin_expect(end == DCPROF_UNWIND_MORE, 1));
	return end;
}

#endif /* DCPROF_UNWIND_WALK_H */
