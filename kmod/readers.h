/* SPDX-License-Identifier: GPL-2.0 */
/* Those who hold cookies: open descriptors of the device, and other modules. */
#ifndef DCPROF_READERS_H
#define DCPROF_READERS_H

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
	struct dcprof_rows __rcu *vdso_rows[DCPROF_COOKIE_VDSO32 + 1];	/* by cookie */
};

/* For the device. They may sleep. */
struct dcprof_reader *dcprof_reader_create(bool is_device);
void dcprof_reader_destroy(struct dcprof_reader *reader);
bool dcprof_reader_peek(struct dcprof_reader *reader, struct dcprof_notice *notice);
void dcprof_reader_advance(struct dcprof_reader *reader, const struct dcprof_notice *notice);
int dcprof_reader_ack(struct dcprof_reader *reader, u64 id);
int dcprof_reader_forget(struct dcprof_reader *reader, u64 id);
char *dcprof_cookie_name(u64 id, u32 *flags);

/* For the table, under dcprof_table_mutex. */
void dcprof_readers_announce(struct dcprof_cookie *cookie);
void dcprof_readers_count_stall(const struct dcprof_cookie *cookie);
void dcprof_readers_retire(struct dcprof_cookie *cookie);

#endif /* DCPROF_READERS_H */
