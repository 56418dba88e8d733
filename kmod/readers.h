/* SPDX-License-Identifier: GPL-2.0 */
/* Those who hold cookies: open descriptors of the device, and other modules. */
#ifndef DCPROF_READERS_H
#define DCPROF_READERS_H

#include "notices.h"

/* For the device. They may sleep. */
struct dcprof_reader *dcprof_reader_create(bool is_device);
void dcprof_reader_destroy(struct dcprof_reader *reader);
int dcprof_reader_ack(struct dcprof_reader *reader, u64 id);
int dcprof_reader_forget(struct dcprof_reader *reader, u64 id);
char *dcprof_cookie_name(u64 id, u32 *flags);

#endif /* DCPROF_READERS_H */
