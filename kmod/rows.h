/* SPDX-License-Identifier: GPL-2.0 */
/* Uploaded unwind rows. */
#ifndef DCPROF_ROWS_H
#define DCPROF_ROWS_H

#include <unwind/table.h>

#include "readers.h"

/* One image's rows, frozen. Samplers reach them under RCU. The index follows the rows. */
struct dcprof_rows {
	struct dcprof_unwind_table table;
	struct rcu_head rcu;
	size_t bytes;
	struct dcprof_unwind_row rows[];
};

u64 dcprof_rows_budget(void);
int dcprof_rows_add(struct dcprof_reader *reader, struct dcprof_rows_add *add);
int dcprof_rows_bind(struct dcprof_reader *reader, u64 handle, u64 id);
int dcprof_rows_release(struct dcprof_reader *reader, u64 handle);
void dcprof_rows_release_all(struct dcprof_reader *reader);

#endif /* DCPROF_ROWS_H */
