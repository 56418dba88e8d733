/* SPDX-License-Identifier: GPL-2.0 */
/* Uploaded unwind rows. */
#ifndef DCPROF_ROWS_H
#define DCPROF_ROWS_H

#include <linux/hash.h>

#include <unwind/table.h>

#include "readers.h"

/* One image's rows, frozen. Samplers reach them under RCU. The index follows the rows. */
struct dcprof_rows {
	struct dcprof_unwind_table table;
	u64 serial;		/* among the reader's, from 1; never reused */
	struct rcu_head rcu;
	size_t bytes;
	struct dcprof_unwind_row rows[];
};

#define DCPROF_NR_RECENT_ROWS	512

/*
 * The rows that one CPU has looked up lately. Most callers of a sample were callers
 * of the last few too, and a search of a large table misses the CPU's cache twice.
 * These are copies, with the offset that was looked up as their start, so nothing
 * need be done here when a table goes.
 */
struct dcprof_recent_rows {
	struct dcprof_recent_row {
		u64 serial;
		struct dcprof_unwind_row row;
	} slots[DCPROF_NR_RECENT_ROWS];
};

/* The row in force at @offset. It is good until the next call. Interrupts are off. */
static __always_inline const struct dcprof_unwind_row *
dcprof_rows_find(struct dcprof_recent_rows *recent, const struct dcprof_rows *rows, u64 offset)
{
	struct dcprof_recent_row *slot =
		&recent->slots[hash_32(offset, ilog2(DCPROF_NR_RECENT_ROWS))];

	if (unlikely(slot->row.start != offset || slot->serial != rows->serial)) {
		slot->row = *dcprof_unwind_find(&rows->table, offset);
		slot->row.start = offset;
		slot->serial = offset <= U32_MAX ? rows->serial : 0;
	}
	return &slot->row;
}

u64 dcprof_rows_budget(void);
int dcprof_rows_add(struct dcprof_reader *reader, struct dcprof_rows_add *add);
int dcprof_rows_bind(struct dcprof_reader *reader, u64 handle, u64 id);
int dcprof_rows_release(struct dcprof_reader *reader, u64 handle);
void dcprof_rows_release_all(struct dcprof_reader *reader);

#endif /* DCPROF_ROWS_H */
