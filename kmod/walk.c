// SPDX-License-Identifier: GPL-2.0
/*
 * The module's side of the walk in include/unwind: by uploaded rows, or by frame pointer.
 *
 * The stack is the process's to forge, so a walk is bounded by its count of frames
 * alone, and a frame is kept only if its address is, or may be, code.
 */
#include <asm/syscall.h>

#include <unwind/syscall.h>
#include <unwind/walk.h>

#include "plain_callers.h"
#include "stack.h"
#include "user.h"
#include "walk.h"

struct dcprof_unwind_thread {
	struct pt_regs *regs;
	struct dcprof_remote *remote;	/* NULL for the current task */
	struct dcprof_cpu *cpu;
	bool by_frame_pointer;
	bool is_32bit;
	const struct dcprof_span *span;	/* that the walk is in */
	struct dcprof_frame *next;	/* where the frames go */
	struct dcprof_frame *limit;
	u64 *next_sp;			/* where their stack pointers go, or NULL */
};

static __always_inline bool dcprof_unwind_read(struct dcprof_unwind_thread *thread, u64 address,
					       u64 *value)
{
	return dcprof_user_read(thread->remote, address, value, 1);
}

static inline bool dcprof_unwind_read_code(struct dcprof_unwind_thread *thread, u64 address,
					   u64 *value)
{
	return dcprof_user_read(thread->remote, address, value, 1);
}

static inline bool dcprof_unwind_read_register(struct dcprof_unwind_thread *thread,
					       unsigned int reg, u64 *value)
{
	*value = dcprof_arch_register(thread->regs, reg);
	return true;
}

static __always_inline enum dcprof_end dcprof_unwind_enter(struct dcprof_unwind_thread *thread,
							   const struct dcprof_unwind_frame *frame)
{
	const unsigned long address = dcprof_unwind_address(frame);
	const bool guessed = frame->flags & DCPROF_FRAME_GUESSED;

	if (likely(dcprof_span_has(thread->span, address) &&
		   thread->span->kind <= DCPROF_SPAN_ANON))
		return DCPROF_UNWIND_MORE;
	thread->span = dcprof_resolve(&thread->cpu->resolver, address);
	switch (thread->span->kind) {
	case DCPROF_SPAN_NOT_CODE:
		return guessed ? DCPROF_END_NO_RULE : DCPROF_END_BAD_FRAME;
	case DCPROF_SPAN_TRAMPOLINE:
		return DCPROF_END_TRAMPOLINE;
	case DCPROF_SPAN_ANON_PAGE:
		/* A stray frame pointer leads to pointers into the heap and stack. */
		if ((guessed || thread->by_frame_pointer) &&
		    !(frame->flags & DCPROF_FRAME_INTERRUPTED) &&
		    DCPROF_PLACE_KIND(thread->next[-1].place) != DCPROF_FRAME_ANON)
			return DCPROF_END_UNRESOLVED;
		return DCPROF_UNWIND_MORE;
	default:
		return DCPROF_UNWIND_MORE;
	}
}

static inline bool dcprof_unwind_is_generated(const struct dcprof_unwind_thread *thread)
{
	return thread->span->kind == DCPROF_SPAN_ANON ||
	       thread->span->kind == DCPROF_SPAN_ANON_PAGE;
}

static __always_inline bool dcprof_unwind_keep(struct dcprof_unwind_thread *thread,
					       const struct dcprof_unwind_frame *frame)
{
	if (unlikely(thread->next == thread->limit))
		return false;
	if (unlikely(thread->next_sp))
		*thread->next_sp++ = frame->sp;
	dcprof_frame_set(thread->next++, thread->span, frame->pc,
			 frame->flags & DCPROF_FRAME_INTERRUPTED ? 0 : DCPROF_FRAME_RETURN);
	return true;
}

/* A frame record holds the caller's frame pointer, and the return address. */
static __always_inline enum dcprof_end step_by_fp(struct dcprof_unwind_thread *thread,
						  struct dcprof_unwind_frame *frame)
{
	const unsigned long word = thread->is_32bit ? sizeof(u32) : sizeof(u64);
	const u64 fp = thread->is_32bit ? (u32)frame->fp : frame->fp;
	u64 record[2];

	if (unlikely(fp < frame->sp || (fp & (word - 1))))
		return fp ? DCPROF_END_BAD_FRAME : DCPROF_END_OUTERMOST;
	if (thread->is_32bit) {
		if (!dcprof_user_read(thread->remote, dcprof_arch_record32(fp), record, 1))
			return DCPROF_END_UNREADABLE;
		record[1] = upper_32_bits(record[0]);
		record[0] = lower_32_bits(record[0]);
	} else if (unlikely(!dcprof_user_read(thread->remote, fp, record, 2))) {
		return DCPROF_END_UNREADABLE;
	}
	frame->pc = record[1] & dcprof_arch_code_mask();
	frame->sp = fp + word;
	frame->fp = record[0];
	frame->flags = 0;
	if (unlikely(!frame->pc))
		return frame->fp ? DCPROF_END_BAD_FRAME : DCPROF_END_OUTERMOST;
	return DCPROF_UNWIND_MORE;
}

/*
 * For anonymous code at @address: the reader has said that it has rules for some, or this is the
 * program's own text, which it has moved to huge pages.
 */
static bool reader_may_have_rules(const struct dcprof_cpu *cpu, unsigned long address)
{
	const struct dcprof_resolver *resolver = &cpu->resolver;
	const unsigned long text = READ_ONCE(resolver->mm->start_code);

	return cpu->recording->config.stack_bytes &&
	       (rcu_access_pointer(resolver->reader->fileless_rows[DCPROF_COOKIE_ANON]) ||
		address - text < READ_ONCE(resolver->mm->end_code) - text);
}

/* The usual loop is compiled without the stack pointers. */
static __always_inline bool keep_plain_callers(struct dcprof_unwind_thread *thread,
					       struct dcprof_unwind_frame *frame)
{
	struct dcprof_recent_rows *recent = &thread->cpu->recent_rows;

	if (likely(!thread->next_sp))
		return dcprof_keep_plain_callers(recent, thread->span, &thread->next, thread->limit,
						 NULL, frame);
	return dcprof_keep_plain_callers(recent, thread->span, &thread->next, thread->limit,
					 &thread->next_sp, frame);
}

/* Where it fails for want of rows, @frame stays, and a stack copy can go on from there. */
static __always_inline enum dcprof_end dcprof_unwind_next(enum dcprof_unwind_arch arch,
							  struct dcprof_unwind_thread *thread,
							  struct dcprof_unwind_frame *frame)
{
	const struct dcprof_unwind_row *row = dcprof_unwind_no_row();
	const struct dcprof_span *span = thread->span;

	if (thread->by_frame_pointer)
		return step_by_fp(thread, frame);
	if (likely(span->rows && !thread->remote && !(frame->flags & DCPROF_FRAME_SP_INEXACT)) &&
	    keep_plain_callers(thread, frame))
		return frame->pc ? DCPROF_UNWIND_MORE : DCPROF_END_NO_RULE;
	if (likely(span->rows))
		row = dcprof_rows_find(&thread->cpu->recent_rows, span->rows,
				       DCPROF_PLACE_OFFSET(span->base +
							   dcprof_unwind_address(frame)));
	else if (span->kind == DCPROF_SPAN_IMAGE)
		return DCPROF_END_NO_ROWS;
	else if (span->kind >= DCPROF_SPAN_UNKNOWN)
		return DCPROF_END_UNRESOLVED;
	else if (reader_may_have_rules(thread->cpu, frame->pc))
		return DCPROF_END_NO_ROWS;
	return dcprof_unwind_step(arch, thread, frame, row);
}

/* The instruction that the thread is at: in a system call, the one that made the call. */
static __always_inline unsigned long user_pc(const struct dcprof_sample *sample,
					     const struct dcprof_unwind_thread *thread)
{
	const unsigned long pc = instruction_pointer(thread->regs);
	u64 before, after;

	if (!(sample->flags & DCPROF_SAMPLE_KERNEL) ||
	    (syscall_get_nr(current, thread->regs) == -1 &&
	     (thread->remote || !dcprof_arch_is_entering_syscall())) ||
	    !dcprof_user_read(thread->remote, pc - 8, &before, 1))
		return pc;
	if (!dcprof_user_read(thread->remote, pc, &after, 1))
		after = 0;
	return pc - dcprof_unwind_back_to_syscall(DCPROF_ARCH, before, after);
}

static __always_inline void start_at(struct dcprof_unwind_frame *frame, struct pt_regs *regs,
				     unsigned long pc)
{
	dcprof_unwind_start(frame, pc, user_stack_pointer(regs), dcprof_arch_fp(regs),
			    dcprof_arch_code_mask());
}

/* Let the reader go on from @frame, the last of @sample. */
static noinline void hand_over(struct dcprof_cpu *cpu, struct dcprof_sample *sample, u32 room,
			       struct pt_regs *regs, struct dcprof_remote *remote,
			       struct dcprof_unwind_frame frame)
{
	struct dcprof_unwind_thread thread = { regs, remote };
	const u32 stack_bytes = cpu->recording->config.stack_bytes;
	const bool near_leaf = frame.sp - user_stack_pointer(regs) < stack_bytes / 4;
	struct dcprof_stack *stack;
	unsigned int reg;

	/* The reader may need any register, and only the leaf has them all. */
	if ((frame.flags & DCPROF_FRAME_SP_INEXACT) ||
	    (sample->end == DCPROF_END_COMPLEX_RULE && near_leaf)) {
		if (!near_leaf)
			return;
		start_at(&frame, regs, dcprof_sample_frames(sample)->address);
		sample->nr_user = 1;
	}

	stack = dcprof_stack_begin(cpu, sample, room);
	if (!stack)
		return;
	for (reg = 0; reg < DCPROF_ARCH_NR_REGS; reg++) {
		u64 value;

		if (dcprof_unwind_register(DCPROF_ARCH, &thread, &frame, reg, &value) ==
		    DCPROF_UNWIND_MORE) {
			stack->regs[reg] = value;
			stack->regs_known |= BIT_ULL(reg);
		}
	}
	dcprof_stack_copy(cpu, sample, room, thread.remote, frame.pc, frame.sp,
			  dcprof_unwind_go_stack_top(DCPROF_ARCH, &thread, stack->regs, frame.sp));
}

/* Give @sample at most @depth frames. The last one stays in @frame. */
static __always_inline void walk(struct dcprof_unwind_thread thread, struct dcprof_sample *sample,
				 unsigned int depth, struct dcprof_unwind_frame *frame)
{
	static const struct dcprof_span nowhere;
	struct dcprof_frame *frames = dcprof_sample_frames(sample);

	thread.span = &nowhere;
	thread.next = frames;
	thread.limit = frames + depth;
	thread.next_sp = thread.cpu->stack_pointers;
	start_at(frame, thread.regs, user_pc(sample, &thread));
	sample->end = dcprof_unwind_walk(DCPROF_ARCH, &thread, frame);
	sample->nr_user = thread.next - frames;
}

/* Returns false if the sample is to have a stack copy, but must be made @briefly. */
static noinline bool sample_rows(struct dcprof_cpu *cpu, struct dcprof_sample *sample, u32 room,
				 struct pt_regs *regs, struct dcprof_remote *remote,
				 unsigned int depth, bool briefly)
{
	struct dcprof_unwind_frame frame;

	walk((struct dcprof_unwind_thread) { regs, remote, cpu }, sample, depth, &frame);

	/* An unresolved frame may yet be named, by the worker that gets its page. */
	if (unlikely(sample->end == DCPROF_END_NO_ROWS || sample->end == DCPROF_END_COMPLEX_RULE ||
		     (sample->end == DCPROF_END_UNRESOLVED && cpu->resolver.nr_held)) &&
	    cpu->recording->config.stack_bytes && !dcprof_budget_in_debt(&cpu->budget)) {
		if (briefly)
			return false;
		hand_over(cpu, sample, room, regs, remote, frame);
	}
	return true;
}

static noinline void sample_fp(struct dcprof_cpu *cpu, struct dcprof_sample *sample,
			       struct pt_regs *regs, struct dcprof_remote *remote,
			       unsigned int depth)
{
	const bool is_32bit = cpu->resolver.is_32bit;
	struct dcprof_unwind_frame frame;

	/* The usual walk is compiled without those two tests. */
	if (likely(!remote && !is_32bit))
		walk((struct dcprof_unwind_thread) { regs, NULL, cpu, true }, sample, depth,
		     &frame);
	else
		walk((struct dcprof_unwind_thread) { regs, remote, cpu, true, is_32bit }, sample,
		     depth, &frame);
}

/* Give @sample its user frames, within @room. They are the current task's, or @remote's. */
enum dcprof_walk_result dcprof_walk(struct dcprof_cpu *cpu, struct dcprof_sample *sample,
				    u32 room, struct pt_regs *regs, struct dcprof_remote *remote,
				    unsigned int limits)
{
	const bool briefly = limits & DCPROF_BRIEFLY;
	const bool may_give_up = !(limits & DCPROF_LAST_CHANCE);
	const struct dcprof_config *config = &cpu->recording->config;
	const unsigned int fit = (room - dcprof_sample_size(sample)) / sizeof(struct dcprof_frame);
	const unsigned int allowed = dcprof_budget_depth(&cpu->budget, config->max_frames);
	const unsigned int most = min(fit, allowed);
	const unsigned int depth = briefly && most > DCPROF_SHORT_WALK ? DCPROF_SHORT_WALK : most;
	bool is_brief = true;

	pagefault_disable();
	if (config->call_graph == DCPROF_CALL_GRAPH_ROWS && !cpu->resolver.is_32bit)
		is_brief = sample_rows(cpu, sample, room, regs, remote, depth, briefly);
	else
		sample_fp(cpu, sample, regs, remote, depth);
	pagefault_enable();

	if (likely(sample->end != DCPROF_END_DEPTH))
		return !is_brief && may_give_up ? DCPROF_WALK_NOT_BRIEF : DCPROF_WALK_DONE;
	if (depth < most) {
		sample->end = DCPROF_END_TIME;
		return may_give_up ? DCPROF_WALK_NOT_BRIEF : DCPROF_WALK_DONE;
	}
	if (allowed < config->max_frames)
		sample->end = DCPROF_END_TIME;
	return fit >= allowed ? DCPROF_WALK_DONE : DCPROF_WALK_NO_ROOM;
}
