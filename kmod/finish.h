/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Building a sample in the ring, and publishing it. Interrupts are off, and the
 * caller has made itself the CPU's one producer with dcprof_producer_enter().
 */
#ifndef DCPROF_FINISH_H
#define DCPROF_FINISH_H

#include <linux/sched/task_stack.h>

#include "compat/sched.h"
#include "lists.h"
#include "walk.h"

/* An NMI that finds this set leaves the CPU's ring and caches alone. */
static __always_inline void dcprof_producer_enter(struct dcprof_cpu *cpu)
{
	WRITE_ONCE(cpu->producing, true);
	barrier();
}

static __always_inline void dcprof_producer_leave(struct dcprof_cpu *cpu)
{
	barrier();
	WRITE_ONCE(cpu->producing, false);
}

/* What an overflow says of itself. */
struct dcprof_overflow {
	struct dcprof_counter *counter;
	struct pt_regs *regs;
	u64 time;
	u64 period;
	s64 correction;		/* of the period, by dcprof_waits_tick() */
	/* If this is set there are no @regs, and the sample is of the code that stages it. */
	const struct dcprof_wait *wait;
	bool without_user;
};

/* The header but for the task, of a sample without frames. */
static __always_inline void dcprof_sample_head(struct dcprof_sample *sample,
					       const struct dcprof_overflow *overflow)
{
	const struct dcprof_counter *counter = overflow->counter;

	sample->record.type = DCPROF_RECORD_SAMPLE;
	sample->time = overflow->time;
	sample->period = overflow->period + overflow->correction;
	sample->cpu = counter->cpu->number;
	sample->event = counter->index;
	sample->flags = 0;
	sample->frames_at = sizeof(*sample);
	sample->nr_kernel = 0;
	sample->nr_user = 0;
	sample->end = DCPROF_END_NOT_WALKED;
}

/* All that the interrupt alone knows: that, and the kernel chain. */
static __always_inline void dcprof_sample_begin(struct dcprof_sample *sample,
						const struct dcprof_overflow *overflow)
{
	const struct dcprof_config *config = &overflow->counter->cpu->recording->config;
	struct pt_regs *regs = overflow->regs;

	dcprof_sample_head(sample, overflow);
	if (user_mode(regs))
		return;

	sample->flags |= DCPROF_SAMPLE_KERNEL;
	if (config->state & DCPROF_STATE_LOCKED_DOWN)
		return;
	if (config->call_graph == DCPROF_CALL_GRAPH_NONE) {
		dcprof_sample_chain(sample)[0] = instruction_pointer(regs);
		sample->nr_kernel = 1;
	} else {
		sample->nr_kernel = dcprof_arch_kernel_chain(regs, dcprof_sample_chain(sample));
	}
}

/* Take back the user frames of a walk. */
static inline void dcprof_sample_rewind(struct dcprof_sample *sample)
{
	sample->flags &= ~(DCPROF_SAMPLE_32BIT | DCPROF_SAMPLE_STACK | DCPROF_SAMPLE_LIST);
	sample->nr_user = 0;
	sample->end = DCPROF_END_NOT_WALKED;
}

/* The registers with which the current task entered the kernel; else NULL, and why in @sample. */
static inline struct pt_regs *dcprof_saved_user_regs(struct dcprof_sample *sample)
{
	struct pt_regs *regs = task_pt_regs(current);

	/*
	 * For part of exec, the old program's registers sit beside the new one's mappings.
	 * If it then fails, they stay until the task has died. end_code is set last.
	 */
	if (current->in_execve || (current->mm && !READ_ONCE(current->mm->end_code))) {
		sample->end = DCPROF_END_IN_EXEC;
		return NULL;
	}
	if (!current->mm || (current->flags & DCPROF_COMPAT_PF_NO_USER) || !user_mode(regs)) {
		sample->end = DCPROF_END_NO_USER;
		return NULL;
	}
	return regs;
}

static __always_inline void dcprof_keep_bytes(struct dcprof_cpu *cpu, struct dcprof_sample *sample,
					      u32 size, u32 room)
{
	sample->record.size = size;
	dcprof_ring_commit(&cpu->ring, size, room);
	local64_inc(&cpu->counts.kept);
}

static __always_inline void dcprof_keep(struct dcprof_cpu *cpu, struct dcprof_sample *sample,
					u32 room)
{
	dcprof_keep_bytes(cpu, sample, dcprof_sample_size(sample), room);
}

void dcprof_lose_to_full_ring(struct dcprof_cpu *cpu);
void dcprof_finish_unusual(struct dcprof_cpu *cpu, struct dcprof_sample *sample, u32 room,
			   bool fits);

/*
 * Add the user frames that start at @regs, and publish. Returns false, with nothing
 * published or counted, if that cannot be done within @limits.
 */
static __always_inline bool dcprof_finish_user(struct dcprof_cpu *cpu, struct dcprof_sample *sample,
					       u32 room, struct pt_regs *regs, bool leaf_only,
					       unsigned int limits)
{
	enum dcprof_walk_result walk = DCPROF_WALK_DONE;
	struct dcprof_resolver *resolver = &cpu->resolver;
	const bool is_32bit = dcprof_arch_is_32bit(regs);
	const struct dcprof_list_layout *layout = dcprof_lists_begin(cpu, &sample->task);

	if (unlikely(is_32bit))
		sample->flags |= DCPROF_SAMPLE_32BIT;

	/* A sample with only a user leaf has no kernel chain. */
	if (leaf_only && !layout &&
	    dcprof_resolve_known(resolver, current->mm, cpu->task.refreshes,
				 instruction_pointer(regs), (struct dcprof_frame *)(sample + 1))) {
		sample->nr_user = 1;
		dcprof_keep_bytes(cpu, sample, sizeof(*sample) + sizeof(struct dcprof_frame), room);
		return true;
	}

	dcprof_resolve_begin(resolver, current->mm, cpu->task.refreshes, is_32bit,
			     limits & DCPROF_IN_NMI);
	if (leaf_only)
		dcprof_walk_leaf(resolver, sample, instruction_pointer(regs));
	else
		walk = dcprof_walk(cpu, sample, room, regs, NULL, limits);
	dcprof_resolve_end(resolver);
	if (unlikely(layout))
		walk = dcprof_lists_add(cpu, sample, room, layout, walk, limits);

	if (likely(walk == DCPROF_WALK_DONE && resolver->locked && !resolver->unusual)) {
		dcprof_keep(cpu, sample, room);
		return true;
	}
	if (walk == DCPROF_WALK_NOT_BRIEF ||
	    (resolver->met_new_file && !(limits & DCPROF_LAST_CHANCE))) {
		dcprof_resolve_drop_held(resolver);
		dcprof_sample_rewind(sample);
		return false;
	}
	dcprof_finish_unusual(cpu, sample, room, walk == DCPROF_WALK_DONE);
	return true;
}

/* Finish a sample of the current task, which was interrupted at @regs. Returns as above. */
static __always_inline bool dcprof_finish(struct dcprof_cpu *cpu, struct dcprof_sample *sample,
					  u32 room, struct pt_regs *regs, bool flat,
					  unsigned int limits)
{
	const bool in_nmi = limits & DCPROF_IN_NMI;
	struct pt_regs *user = regs;

	if (unlikely(!dcprof_task_fill(cpu->recording->ns, &cpu->task, &sample->task, in_nmi)) &&
	    in_nmi && !(limits & DCPROF_LAST_CHANCE))
		return false;

	if (sample->flags & DCPROF_SAMPLE_KERNEL) {
		user = flat ? NULL : dcprof_saved_user_regs(sample);
		/* Only an NMI can come while the kernel saves registers or switches memory. */
		if (in_nmi && user && unlikely(!dcprof_arch_nmi_may_walk(regs, user))) {
			if (!(limits & DCPROF_LAST_CHANCE))
				return false;
			sample->end = DCPROF_END_SWITCHED;
			user = NULL;
		}
	}
	if (user)
		return dcprof_finish_user(cpu, sample, room, user, flat, limits);
	dcprof_keep(cpu, sample, room);
	return true;
}

#endif /* DCPROF_FINISH_H */
