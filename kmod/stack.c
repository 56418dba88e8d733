// SPDX-License-Identifier: GPL-2.0
/*
 * The stack copy, for walks that the module cannot finish.
 *
 * The process may be gone when the reader unwinds the copy, so the executable
 * mappings go with it. A small process's are simply listed. For a large one, or
 * when the mappings are locked, each word of the copy is tried as a code address.
 */
#include "sample.h"
#include "stack.h"
#include "user.h"

#define MAPPINGS_BYTES	(DCPROF_MAX_MAPPINGS * sizeof(struct dcprof_mapping))
#define CHAIN_BYTES	(DCPROF_MAX_CHAIN * sizeof(u64))
/*
 * Bounds the time that a search for mappings keeps interrupts off. A word that could be
 * an address costs 1, one that has to be looked up costs more, and more as the list grows.
 */
#define SEARCH_WORK	8192
#define LOOKUP_WORK	8
/* What the kernel puts above the first frame is of no use, but a few words may be read. */
#define ENTRY_SLACK	64

/* The bytes left for a copy. An eighth of the ring is kept for samples without one. */
static long spare_bytes(struct dcprof_cpu *cpu, struct dcprof_sample *sample, u32 room)
{
	const long used = (void *)(dcprof_sample_stack(sample) + 1) - (void *)sample;

	return (long)room - used - (long)(CHAIN_BYTES + MAPPINGS_BYTES) - cpu->ring.size / 8;
}

/* Add an empty copy to @sample, for the caller to put the registers in; NULL if no room. */
struct dcprof_stack *dcprof_stack_begin(struct dcprof_cpu *cpu, struct dcprof_sample *sample,
					u32 room)
{
	struct dcprof_stack *stack = dcprof_sample_stack(sample);

	if (spare_bytes(cpu, sample, room) <= DCPROF_ARCH_RED_ZONE) {
		local64_inc(&cpu->counts.stacks_trimmed);
		return NULL;
	}
	memset(stack, 0, sizeof(*stack));
	stack->size = sizeof(*stack);
	stack->code_mask = dcprof_arch_code_mask();
	sample->flags |= DCPROF_SAMPLE_STACK;
	cpu->resolver.unusual = true;
	return stack;
}

/* Where the stack that @sp is in ends, as far as can be known. */
static unsigned long stack_top(struct dcprof_resolver *resolver, unsigned long sp)
{
	const unsigned long first_sp = READ_ONCE(resolver->mm->start_stack);
	unsigned long top = TASK_SIZE_MAX;

	if (resolver->locked) {
		/* A stack pointer can be below its mapping, until that grows. */
		struct vm_area_struct *vma = find_vma(resolver->mm, sp);

		top = vma ? vma->vm_end : sp;
	}
	return sp <= first_sp ? min(top, first_sp + ENTRY_SLACK) : top;
}

static void add_chain(struct dcprof_remote *remote, struct dcprof_stack *stack, unsigned long pc)
{
	const unsigned int fp = dcprof_unwind_fp_number(DCPROF_ARCH);
	u64 record[2] = { stack->regs[fp], pc };
	u64 *chain = (u64 *)(stack + 1);
	unsigned int count = 0;

	if (!(stack->regs_known & BIT_ULL(fp)))
		return;
	do
		chain[count++] = record[1];
	while (count < DCPROF_MAX_CHAIN && IS_ALIGNED(record[0], sizeof(u64)) &&
	       dcprof_user_read(remote, record[0], record, 2));
	stack->size += count * sizeof(u64);
}

/* Copy up to @end. Untouched pages, as under a large array, are left as holes. */
static void copy_bytes(struct dcprof_remote *remote, struct dcprof_stack *stack, unsigned long end)
{
	void *bytes = (void *)stack + stack->size;
	unsigned long at = stack->base;
	unsigned int block;

	for (block = 0; at < end; block++) {
		const unsigned long next = min(end, ALIGN(at + 1, DCPROF_STACK_BLOCK));
		void *to = bytes + (at - stack->base);

		if (dcprof_user_copy(remote, at, to, next - at)) {
			stack->nr_bytes = next - stack->base;
		} else {
			memset(to, 0, next - at);
			stack->holes |= BIT_ULL(block);
		}
		at = next;
	}
}

static void add_mapping(struct dcprof_stack *stack, const struct dcprof_span *span)
{
	struct dcprof_mapping *mappings = dcprof_stack_mappings(stack);
	const u64 place = dcprof_span_place(span, span->start);
	unsigned int i;

	for (i = 0; i < stack->nr_mappings; i++) {
		struct dcprof_mapping *mapping = &mappings[i];

		if (span->start - mapping->start < mapping->end - mapping->start)
			return;
		/* Pages of one file at one displacement; the gap between them is unproven. */
		if (span->cookie && span->cookie == mapping->cookie &&
		    span->start == mapping->end &&
		    place - mapping->place == span->start - mapping->start) {
			mapping->end += span->size;
			return;
		}
	}
	if (stack->nr_mappings == DCPROF_MAX_MAPPINGS) {
		stack->flags |= DCPROF_STACK_SOME_MAPPINGS;
		return;
	}
	mappings[stack->nr_mappings++] = (struct dcprof_mapping) {
		.start = span->start,
		.end = span->start + span->size,
		.cookie = span->cookie,
		.place = place,
	};
}

static void list_mappings(struct dcprof_resolver *resolver, struct dcprof_stack *stack)
{
	VMA_ITERATOR(iterator, resolver->mm, 0);
	struct vm_area_struct *vma;
	struct dcprof_span span;

	for_each_vma(iterator, vma) {
		if (!(vma->vm_flags & VM_EXEC))
			continue;
		dcprof_resolve_vma(resolver, vma, &span);
		if (span.kind != DCPROF_SPAN_TRAMPOLINE)
			add_mapping(stack, &span);
	}
}

/* Add the mapping of @address, if that is code. Returns the work that it took. */
static unsigned int try_address(struct dcprof_resolver *resolver, struct dcprof_stack *stack,
				unsigned long address)
{
	const unsigned int lookups = resolver->nr_lookups;
	/* A return address at the start of a page belongs to the page before. */
	const struct dcprof_span *span = dcprof_resolve(resolver, address - 1);

	if (resolver->nr_lookups == lookups)
		return 1;
	if (span->kind != DCPROF_SPAN_IMAGE && span->kind != DCPROF_SPAN_ANON &&
	    !(resolver->may_hold &&
	      span->base == DCPROF_PLACE(DCPROF_FRAME_UNRESOLVED, 0, DCPROF_UNRESOLVED_BUSY)))
		return LOOKUP_WORK;
	add_mapping(stack, span);
	return LOOKUP_WORK + stack->nr_mappings / 4;
}

/* Try each of @count @words that could be a code address. Returns the @work that is left. */
static int try_words(struct dcprof_resolver *resolver, struct dcprof_stack *stack,
		     const u64 *words, size_t count, int work)
{
	const unsigned long range = TASK_SIZE_MAX - SZ_64K;
	const u64 code_mask = stack->code_mask;
	const u64 *end = words + count;

	for (; words < end; words++) {
		const unsigned long address = *words & code_mask;

		if (address - SZ_64K >= range || address - stack->base < stack->nr_bytes)
			continue;
		work -= try_address(resolver, stack, address);
		if (work < 0)
			break;
	}
	return work;
}

static void scan_for_mappings(struct dcprof_resolver *resolver, struct dcprof_stack *stack,
			      unsigned long pc)
{
	const u64 at_pc[] = { pc, pc + 1 };
	int work = SEARCH_WORK;

	/* Most words that point into unknown files point at data: not worth a worker. */
	resolver->may_hold = resolver->nr_held;
	/* A span is listed when it is looked up, so forget those of the walk. */
	resolver->nr_lookups = 0;

	work = try_words(resolver, stack, at_pc, ARRAY_SIZE(at_pc), work);
	work = try_words(resolver, stack, stack->regs, DCPROF_NR_REGS, work);
	work = try_words(resolver, stack, (const u64 *)(stack + 1),
			 (stack->size - sizeof(*stack) + stack->nr_bytes) / sizeof(u64), work);
	if (work < 0 || !resolver->locked)
		stack->flags |= DCPROF_STACK_SOME_MAPPINGS;
}

/*
 * Fill in the copy that dcprof_stack_begin() has added, for the frame at @pc and @sp.
 * The stack ends at or before @limit, which lies above @sp.
 */
void dcprof_stack_copy(struct dcprof_cpu *cpu, struct dcprof_sample *sample, u32 room,
		       struct dcprof_remote *remote, unsigned long pc, unsigned long sp,
		       unsigned long limit)
{
	struct dcprof_stack *stack = dcprof_sample_stack(sample);
	struct dcprof_resolver *resolver = &cpu->resolver;
	const unsigned long spare = spare_bytes(cpu, sample, room);
	const unsigned long wanted = cpu->recording->config.stack_bytes;
	unsigned long length;

	if (!(sample->flags & DCPROF_SAMPLE_32BIT))
		add_chain(remote, stack, pc);
	if (sp >= DCPROF_ARCH_RED_ZONE && sp < TASK_SIZE_MAX) {
		stack->base = round_down(sp - DCPROF_ARCH_RED_ZONE, sizeof(u64));
		length = min(stack_top(resolver, sp), limit) - stack->base;
		if (length > min(wanted, spare)) {
			stack->flags |= spare < wanted ? DCPROF_STACK_TRIMMED : DCPROF_STACK_CUT;
			length = min(wanted, spare);
		}
		copy_bytes(remote, stack, stack->base + round_down(length, sizeof(u64)));
	}

	if (resolver->locked && resolver->mm->map_count <= DCPROF_MAX_MAPPINGS)
		list_mappings(resolver, stack);
	else
		scan_for_mappings(resolver, stack, pc);
}
