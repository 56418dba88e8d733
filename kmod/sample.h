/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of a sample record that follow its header. Any context. */
#ifndef DCPROF_SAMPLE_H
#define DCPROF_SAMPLE_H

#include <linux/compiler.h>

#include <dcprof.h>
#include <lists/record.h>

#define DCPROF_MAX_FRAMES	2048
#define DCPROF_MAX_MAPPINGS	128
/* So that the blocks of a copy, however it is aligned, fit in dcprof_stack.holes. */
#define DCPROF_MAX_STACK_BYTES	(60 * DCPROF_STACK_BLOCK)

static inline u64 *dcprof_sample_chain(struct dcprof_sample *sample)
{
	return (void *)sample + sample->frames_at;
}

static inline struct dcprof_frame *dcprof_sample_frames(struct dcprof_sample *sample)
{
	return (struct dcprof_frame *)(dcprof_sample_chain(sample) + sample->nr_kernel);
}

static inline struct dcprof_stack *dcprof_sample_stack(struct dcprof_sample *sample)
{
	return (struct dcprof_stack *)(dcprof_sample_frames(sample) + sample->nr_user);
}

static inline struct dcprof_mapping *dcprof_stack_mappings(struct dcprof_stack *stack)
{
	return (void *)stack + stack->size + stack->nr_bytes;
}

/* The size of the record, going by its counts. */
static inline u32 dcprof_sample_size(struct dcprof_sample *sample)
{
	struct dcprof_stack *stack = dcprof_sample_stack(sample);
	void *end = stack;

	if (unlikely(sample->flags & DCPROF_SAMPLE_STACK))
		end = dcprof_stack_mappings(stack) + stack->nr_mappings;
	if (unlikely(sample->flags & DCPROF_SAMPLE_LIST))
		end += dcprof_list_size(end);
	return end - (void *)sample;
}

#endif /* DCPROF_SAMPLE_H */
