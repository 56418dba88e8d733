/* SPDX-License-Identifier: GPL-2.0 */
/* The holders of cookies, and the queue of notices that tells them of each. */
#ifndef DCPROF_NOTICES_H
#define DCPROF_NOTICES_H

#include <linux/wait.h>
#include <linux/xarray.h>

#include "cookies.h"

struct dcprof_reader {
	unsigned int slot;
	wait_queue_head_t wait;

	/* Under dcprof_table_mutex. */
	struct dcprof_note *unread;	/* the next notice, or NULL */
	u64 pins_stalled;
	struct xarray rows;		/* by handle */
	u32 last_handle;
	u64 rows_serial;
	size_t rows_bytes;
	struct dcprof_rows __rcu *fileless_rows[DCPROF_COOKIE_ANON + 1];	/* by cookie */
};

/* Under dcprof_table_mutex. */
int dcprof_notices_join(struct dcprof_reader *reader, bool is_device);
void dcprof_notices_leave(struct dcprof_reader *reader);
int dcprof_notices_forget(struct dcprof_reader *reader, struct dcprof_cookie *cookie);
void dcprof_notices_announce(struct dcprof_cookie *cookie);
void dcprof_notices_count_stall(const struct dcprof_cookie *cookie);
void dcprof_notices_retire(struct dcprof_cookie *cookie);

/* These take it. */
bool dcprof_notices_peek(struct dcprof_reader *reader, struct dcprof_notice *notice);
void dcprof_notices_advance(struct dcprof_reader *reader, const struct dcprof_notice *notice);

#endif /* DCPROF_NOTICES_H */
