/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * A table of unwind rows: validation, and lookup by file offset.
 *
 * A plain binary search of a compiler's half a million rows would cost more
 * than the rest of a step. So the file is cut into equal buckets, about one for
 * each row, and an index names the row in force at the start of each. The index
 * is derived here from validated rows, and never taken from the outside.
 *
 * Everything here is freestanding, and safe in any context.
 */
#ifndef DCPROF_UNWIND_TABLE_H
#define DCPROF_UNWIND_TABLE_H

#include "rows.h"

struct dcprof_unwind_table {
	const struct dcprof_unwind_row *rows;
	const __u32 *index;
	/* The rows cover the file offsets from first up to first + span. */
	__u32 first;
	__u32 span;
	/* A bucket has 1 << shift bytes. */
	__u32 shift;
};

/* BPF has the rows and the index in a map, and defines these first. */
#ifndef DCPROF_UNWIND_ROW
#define DCPROF_UNWIND_ROW(table, n)	(&(table)->rows[n])
#define DCPROF_UNWIND_BUCKET(table, n)	((table)->index[n])
#endif

static inline bool dcprof_unwind_row_valid(enum dcprof_unwind_arch arch,
					   const struct dcprof_unwind_row *row)
{
	const bool x86 = arch == DCPROF_UNWIND_X86_64;
	const int regs = x86 ? DCPROF_UNWIND_X86_64_REGS : DCPROF_UNWIND_ARM64_REGS;

	if (row->reg >= regs || (row->bx_slot && !x86))
		return false;

	switch (row->rule) {
	case DCPROF_RULE_SP:
		/* The stepper relies on this for the stack pointer to rise. */
		return row->cfa_offset > 0;
	case DCPROF_RULE_LINK:
	case DCPROF_RULE_DERIVED_LINK:
		return row->ra_offset >= 0 && row->ra_offset < regs;
	case DCPROF_RULE_INDIRECT:
	case DCPROF_RULE_REALIGNED:
	case DCPROF_RULE_REALIGNING:
	case DCPROF_RULE_PLT:
		return x86;
	default:
		return row->rule < DCPROF_RULE_COUNT;
	}
}

/* Whether untrusted rows are safe to use. They must not change afterwards. */
static inline bool dcprof_unwind_rows_valid(enum dcprof_unwind_arch arch,
					    const struct dcprof_unwind_row *rows, __u32 count)
{
	__u32 i;

	if (!count || rows[count - 1].rule != DCPROF_RULE_NONE)
		return false;
	for (i = 0; i < count; i++) {
		if (i && rows[i].start <= rows[i - 1].start)
			return false;
		if (!dcprof_unwind_row_valid(arch, &rows[i]))
			return false;
	}
	return true;
}

/* How many entries the index of @count rows needs. */
static inline __u64 dcprof_unwind_index_entries(__u32 count)
{
	return (__u64)count + 2;
}

/* Set up @table over valid @rows, filling @index. */
static inline void dcprof_unwind_table_init(struct dcprof_unwind_table *table,
					    const struct dcprof_unwind_row *rows, __u32 count,
					    __u32 *index)
{
	__u64 bucket, buckets;
	__u32 row = 0;

	table->rows = rows;
	table->index = index;
	table->first = rows[0].start;
	table->span = rows[count - 1].start - table->first;
	table->shift = 0;
	while ((table->span >> table->shift) > count)
		table->shift++;

	/* One more entry, so that the last bucket has an end too. */
	buckets = (__u64)(table->span >> table->shift) + 2;
	for (bucket = 0; bucket < buckets; bucket++) {
		const __u64 start = table->first + (bucket << table->shift);

		while (row + 1 < count && rows[row + 1].start <= start)
			row++;
		index[bucket] = row;
	}
}

/* A row for code that has no table, or lies outside it. */
static __always_inline const struct dcprof_unwind_row *dcprof_unwind_no_row(void)
{
	static const struct dcprof_unwind_row none = { 0, 0, 0, DCPROF_RULE_NONE, 0, 0, 0 };

	return &none;
}

/* The row in force at file offset @offset. Never NULL. */
static __always_inline const struct dcprof_unwind_row *
dcprof_unwind_find(const struct dcprof_unwind_table *table, __u64 offset)
{
	const __u64 distance = offset - table->first;
	__u64 low, high;
	unsigned int steps;

	if (distance >= table->span)
		return dcprof_unwind_no_row();

	low = DCPROF_UNWIND_BUCKET(table, distance >> table->shift);
	high = DCPROF_UNWIND_BUCKET(table, (distance >> table->shift) + 1);
	/* No search takes more steps, but BPF's verifier has to see that. */
	for (steps = 0; low < high && steps < 32; steps++) {
		const __u64 middle = (low + high + 1) / 2;

		if (DCPROF_UNWIND_ROW(table, middle)->start <= (__u32)offset)
			low = middle;
		else
			high = middle - 1;
	}
	return DCPROF_UNWIND_ROW(table, low);
}

#endif /* DCPROF_UNWIND_TABLE_H */
