/* SPDX-License-Identifier: GPL-2.0 */
/* Noticing that a pinned file has been written to. All but the test may sleep. */
#ifndef DCPROF_WATCH_H
#define DCPROF_WATCH_H

#include <linux/types.h>

struct dcprof_watch;
struct inode;

struct dcprof_watch *dcprof_watch_create(struct inode *inode, unsigned int links);
void dcprof_watch_destroy(struct dcprof_watch *watch);
bool dcprof_watch_saw_change(const struct dcprof_watch *watch);
int dcprof_watches_init(void);
void dcprof_watches_exit(void);

#endif /* DCPROF_WATCH_H */
