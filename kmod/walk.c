// SPDX-License-Identifier: GPL-2.0
/*
 * The two walks of a user stack: by frame pointer, and by uploaded rows.
 *
 * The stack is the process's to forge, so a walk is bounded by its count of frames
 * alone, and a frame is kept only if its address is, or may be, code.
 */
#include <asm/syscall.h>

#include <unwind/step.h>
#include <unwind/syscall.h>

#include "stack.h"
#include "user.h"
#include "walk.h"

struct dcprof_unwind_thread {
	struct pt_regs *regs;
	struct dcprof_remote *remote;	/* NULL for the current task */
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

/* Where the frames go. */
struct output {
	struct dcprof_frame *next;
	struct dcprof_frame *limit;
};

/* Why a caller that is in no image cannot be kept; DCPROF_END_NOT_WALKED if it can. */
static enum dcprof_end refusal(const struct dcprof_span *span, const struct dcprof_frame *callee,
			       bool by_frame_pointer)
{
	switch (span->kind) {
	case DCPROF_SPAN_NOT_CODE:
		return DCPROF_END_BAD_FRAME;
	case DCPROF_SPAN_TRAMPOLINE:
		return DCPROF_END_TRAMPOLINE;
	case DCPROF_SPAN_ANON_PAGE:
		/* A stray frame pointer leads to pointers into the heap and stack. */
		if (by_frame_pointer && DCPROF_PLACE_KIND(callee->place) != DCPROF_FRAME_ANON)
			return DCPROF_END_UNRESOLVED;
		return DCPROF_END_NOT_WALKED;
	default:
		return DCPROF_END_NOT_WALKED;
	}
}

/* Read the frame record at @fp: the caller's frame pointer, and the return address. */
static __always_inline bool read_record(struct dcprof_remote *remote, u64 fp, u64 *record,
					bool is_32bit)
{
	if (!is_32bit)
		return dcprof_user_read(remote, fp, record, 2);
	if (!dcprof_user_read(remote, dcprof_arch_record32(fp), record, 1))
		return false;
	record[1] = upper_32_bits(record[0]);
	record[0] = lower_32_bits(record[0]);
	return true;
}

static __always_inline enum dcprof_end walk_fp(struct dcprof_resolver *resolver,
					       struct output *out, struct pt_regs *regs,
					       struct dcprof_remote *remote, unsigned long pc,
					       bool is_32bit)
{
	const unsigned long word = is_32bit ? sizeof(u32) : sizeof(u64);
	const u64 code_mask = dcprof_arch_code_mask();
	unsigned long floor = user_stack_pointer(regs);
	unsigned long fp = dcprof_arch_fp(regs);
	struct dcprof_span span = *dcprof_resolve(resolver, pc);

	if (is_32bit)
		fp = (u32)fp;
	dcprof_frame_set(out->next++, &span, pc, 0);
	/* The checks on a caller are made when its span changes. */
	if (span.kind != DCPROF_SPAN_IMAGE)
		span.size = 0;

	for (;;) {
		unsigned long address;
		u64 record[2];

		if (unlikely(fp < floor || (fp & (word - 1))))
			return fp ? DCPROF_END_BAD_FRAME : DCPROF_END_OUTERMOST;
		if (unlikely(!read_record(remote, fp, record, is_32bit)))
			return DCPROF_END_UNREADABLE;
		address = record[1] & code_mask;

		if (unlikely(!dcprof_span_has(&span, address - 1))) {
			if (!address)
				return record[0] ? DCPROF_END_BAD_FRAME : DCPROF_END_OUTERMOST;
			span = *dcprof_resolve(resolver, address - 1);
			if (span.kind != DCPROF_SPAN_IMAGE) {
				const enum dcprof_end end = refusal(&span, out->next - 1, true);

				if (end)
					return end;
			}
		}
		if (unlikely(out->next == out->limit))
			return DCPROF_END_DEPTH;
		dcprof_frame_set(out->next++, &span, address, DCPROF_FRAME_RETURN);
		floor = fp + word;
		fp = record[0];
	}
}

static enum dcprof_end end_of(enum dcprof_unwind_end end)
{
	switch (end) {
	case DCPROF_UNWIND_OUTERMOST:
		return DCPROF_END_OUTERMOST;
	case DCPROF_UNWIND_UNREADABLE:
		return DCPROF_END_UNREADABLE;
	case DCPROF_UNWIND_NO_RULE:
		return DCPROF_END_NO_RULE;
	case DCPROF_UNWIND_INEXPRESSIBLE:
		return DCPROF_END_COMPLEX_RULE;
	default:
		return DCPROF_END_BAD_FRAME;
	}
}

/* Whether @frame, which lies in @span, may be kept as a caller; as refusal(). */
static __always_inline enum dcprof_end vet(struct dcprof_unwind_thread *thread,
					   const struct dcprof_unwind_frame *frame,
					   const struct dcprof_span *span,
					   const struct dcprof_frame *callee)
{
	const bool guessed = frame->flags & DCPROF_FRAME_GUESSED;

	if (span->kind == DCPROF_SPAN_NOT_CODE)
		return end_of(dcprof_unwind_not_code(frame));
	if (span->kind == DCPROF_SPAN_IMAGE || span->kind == DCPROF_SPAN_UNKNOWN)
		return guessed && !dcprof_unwind_confirm(DCPROF_ARCH, thread, frame) ?
		       DCPROF_END_NO_RULE : DCPROF_END_NOT_WALKED;
	return refusal(span, callee, guessed);
}

/*
 * Most callers have the simplest rule, and were called from their own image.
 * Keep those, from @frame on, in a loop that is small enough for the registers. It
 * stops short of any other frame, and of the last one for which there is room.
 */
static noinline void keep_plain_callers(struct dcprof_recent_rows *recent,
					const struct dcprof_span *span, struct output *out,
					struct dcprof_unwind_frame *frame)
{
	const u64 place = span->base + DCPROF_PLACE(0, DCPROF_FRAME_RETURN, 0);
	const u64 to_offset = DCPROF_PLACE_OFFSET(span->base + span->start) - span->start;
	const struct dcprof_rows *rows = span->rows;
	struct dcprof_frame *next = out->next, *last = out->limit - 1;
	u64 pc = frame->pc, sp = frame->sp;

	for (; next < last; next++) {
		const struct dcprof_unwind_row *row;
		u64 cfa, anchor, caller;

		row = dcprof_rows_find(recent, rows, pc - 1 + to_offset);
		if (row->rule != DCPROF_RULE_SP)
			break;
		cfa = sp + row->cfa_offset;
		anchor = cfa + row->ra_offset;
		if (unlikely(!dcprof_user_read(NULL, anchor, &caller, 1)))
			break;
		caller &= dcprof_arch_code_mask();
		if (!dcprof_span_has(span, caller - 1))
			break;

		*next = (struct dcprof_frame) { pc, span->cookie, place + pc };
		dcprof_unwind_note_slots(DCPROF_ARCH, frame, row, anchor);
		pc = caller;
		sp = cfa;
	}
	frame->pc = pc;
	frame->sp = sp;
	out->next = next;
}

/* Leaves in @frame the last frame kept, where a stack copy can go on from it. */
static __always_inline enum dcprof_end walk_rows(struct dcprof_cpu *cpu, struct output *out,
						 struct dcprof_unwind_thread *thread,
						 struct dcprof_unwind_frame *frame)
{
	struct dcprof_resolver *resolver = &cpu->resolver;
	const struct dcprof_span *span = dcprof_resolve(resolver, frame->pc);

	for (;;) {
		const struct dcprof_unwind_row *row = dcprof_unwind_no_row();
		const u8 flags = frame->flags & DCPROF_FRAME_INTERRUPTED ? 0 : DCPROF_FRAME_RETURN;
		unsigned long address = dcprof_unwind_address(frame);
		enum dcprof_unwind_end step;
		enum dcprof_end end;

		dcprof_frame_set(out->next++, span, frame->pc, flags);
		if (likely(span->rows))
			row = dcprof_rows_find(&cpu->recent_rows, span->rows,
					       DCPROF_PLACE_OFFSET(span->base + address));
		else if (span->kind == DCPROF_SPAN_IMAGE)
			return DCPROF_END_NO_ROWS;
		else if (span->kind >= DCPROF_SPAN_UNKNOWN)
			return DCPROF_END_UNRESOLVED;

		step = dcprof_unwind_step(DCPROF_ARCH, thread, frame, row);
		if (unlikely(step != DCPROF_UNWIND_MORE))
			return end_of(step);

		address = dcprof_unwind_address(frame);
		if (unlikely(!dcprof_span_has(span, address) ||
			     (frame->flags & DCPROF_FRAME_GUESSED))) {
			span = dcprof_resolve(resolver, address);
			end = vet(thread, frame, span, out->next - 1);
			if (end)
				return end;
		}
		if (unlikely(out->next == out->limit))
			return DCPROF_END_DEPTH;
		if (likely(span->rows && !frame->flags && !thread->remote))
			keep_plain_callers(&cpu->recent_rows, span, out, frame);
	}
}

/* The instruction that the thread is at: in a system call, the one that made the call. */
static __always_inline unsigned long user_pc(const struct dcprof_sample *sample,
					     const struct dcprof_unwind_thread *thread)
{
	const unsigned long pc = instruction_pointer(thread->regs);
	u64 before, after;

	if (!(sample->flags & DCPROF_SAMPLE_KERNEL) ||
	    syscall_get_nr(current, thread->regs) == -1 ||
	    !dcprof_user_read(thread->remote, pc - 8, &before, 1))
		return pc;
	if (!dcprof_user_read(thread->remote, pc, &after, 1))
		after = 0;
	return pc - dcprof_unwind_back_to_syscall(DCPROF_ARCH, before, after);
}

static void start_at(struct dcprof_unwind_frame *frame, struct pt_regs *regs, unsigned long pc)
{
	dcprof_unwind_start(frame, pc, user_stack_pointer(regs), dcprof_arch_fp(regs),
			    dcprof_arch_code_mask());
}

/* Let the reader go on from @frame, the last of @sample. */
static noinline void hand_over(struct dcprof_cpu *cpu, struct dcprof_sample *sample, u32 room,
			       struct dcprof_unwind_thread thread, struct dcprof_unwind_frame frame)
{
	struct pt_regs *regs = thread.regs;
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
	dcprof_stack_copy(cpu, sample, room, thread.remote, frame.pc, frame.sp);
}

/* Returns false if the sample is to have a stack copy, but must be made @briefly. */
static noinline bool sample_rows(struct dcprof_cpu *cpu, struct dcprof_sample *sample, u32 room,
				 struct dcprof_unwind_thread thread, unsigned int depth,
				 bool briefly)
{
	struct dcprof_frame *frames = dcprof_sample_frames(sample);
	struct output out = { frames, frames + depth };
	struct dcprof_unwind_frame frame;

	start_at(&frame, thread.regs, user_pc(sample, &thread));
	sample->end = walk_rows(cpu, &out, &thread, &frame);
	sample->nr_user = out.next - frames;

	/* An unresolved frame may yet be named, by the worker that gets its page. */
	if (unlikely(sample->end == DCPROF_END_NO_ROWS || sample->end == DCPROF_END_COMPLEX_RULE ||
		     (sample->end == DCPROF_END_UNRESOLVED && cpu->resolver.nr_held)) &&
	    cpu->recording->config.stack_bytes && !dcprof_budget_in_debt(&cpu->budget)) {
		if (briefly)
			return false;
		hand_over(cpu, sample, room, thread, frame);
	}
	return true;
}

static noinline void sample_fp(struct dcprof_cpu *cpu, struct dcprof_sample *sample,
			       struct dcprof_unwind_thread thread, unsigned int depth)
{
	struct dcprof_frame *frames = dcprof_sample_frames(sample);
	struct output out = { frames, frames + depth };
	const unsigned long pc = user_pc(sample, &thread);
	struct dcprof_resolver *resolver = &cpu->resolver;

	/* The usual walk gets a loop of its own, without those two tests. */
	if (likely(!thread.remote && !resolver->is_32bit))
		sample->end = walk_fp(resolver, &out, thread.regs, NULL, pc, false);
	else
		sample->end = walk_fp(resolver, &out, thread.regs, thread.remote, pc,
				      resolver->is_32bit);
	sample->nr_user = out.next - frames;
}

/* Give @sample its user frames, within @room. They are the current task's, or @remote's. */
enum dcprof_walk_result dcprof_walk(struct dcprof_cpu *cpu, struct dcprof_sample *sample,
				    u32 room, struct pt_regs *regs, struct dcprof_remote *remote,
				    unsigned int limits)
{
	const struct dcprof_unwind_thread thread = { regs, remote };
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
		is_brief = sample_rows(cpu, sample, room, thread, depth, briefly);
	else
		sample_fp(cpu, sample, thread, depth);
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
