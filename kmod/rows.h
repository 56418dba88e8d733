/* SPDX-License-Identifier: GPL-2.0 */
/* Uploaded unwind rows. */
#ifndef DCPROF_ROWS_H
#define DCPROF_ROWS_H

#include <linux/hash.h>

#include <unwind/table.h>

#include "notices.h"

/* One image's rows, frozen. Samplers reach them under RCU. The index follows the rows. */
struct dcprof_rows {
	struct dcprof_unwind_table table;
	u64 serial;		/* among the reader's, from 1; never reused, and below 2^32 */
	struct rcu_head rcu;
	size_t bytes;
	struct dcprof_unwind_row rows[];
};

#define DCPROF_NR_RECENT_ROWS	512

/*
 * The rows that one CPU has looked up lately. Most callers of a sample were callers
 * of the last few too, and a search of a large table misses the CPU's cache twice.
 * These are copies, so nothing need be done here when a table goes.
 */
struct dcprof_recent_rows {
	struct dcprof_recent_row {
		u64 key;
		struct dcprof_unwind_row row;
	} __aligned(32) slots[DCPROF_NR_RECENT_ROWS];
};

static inline u64 dcprof_row_key(const struct dcprof_rows *rows, u32 offset)
{
	return rows->serial << 32 | offset;
}

/* The row in force at @key's offset. It is good until the next call. Interrupts are off. */
static __always_inline const struct dcprof_unwind_row *
dcprof_rows_recall(struct dcprof_recent_rows *recent, const struct dcprof_rows *rows, u64 key)
{
	struct dcprof_recent_row *slot = &recent->slots[hash_32(key, ilog2(DCPROF_NR_RECENT_ROWS))];

	if (unlikely(slot->key != key)) {
		slot->row = *dcprof_unwind_find(&rows->table, (u32)key);
		slot->key = key;
	}
	return &slot->row;
}

static __always_inline const struct dcprof_unwind_row *
dcprof_rows_find(struct dcprof_recent_rows *recent, const struct dcprof_rows *rows, u64 offset)
{
	if (unlikely(offset > U32_MAX))
		return dcprof_unwind_no_row();
	return dcprof_rows_recall(recent, rows, dcprof_row_key(rows, offset));
}

u64 dcprof_rows_budget(void);
int dcprof_rows_add(struct dcprof_reader *reader, struct dcprof_rows_add *add);
int dcprof_rows_bind(struct dcprof_reader *reader, u64 handle, u64 id);
int dcprof_rows_release(struct dcprof_reader *reader, u64 handle);
void dcprof_rows_release_all(struct dcprof_reader *reader);

#endif /* DCPROF_ROWS_H */
