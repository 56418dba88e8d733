/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Cookies for other modules. A cookie is an opaque number that stands for a file,
 * and that any reader of /dev/dcprof can look up or open. All three may sleep.
 */
#ifndef DCPROF_DCOOKIES_H
#define DCPROF_DCOOKIES_H

#include <linux/types.h>

struct dcprof_reader;
struct path;

/* Return: a handle, or ERR_PTR(-ENOMEM), or ERR_PTR(-EUSERS) if there are too many. */
struct dcprof_reader *dcprof_cookie_register(void);

/* Let go of every cookie that @reader got. */
void dcprof_cookie_unregister(struct dcprof_reader *reader);

/*
 * The cookie of the regular file at @path, which stays pinned until @reader
 * unregisters. The same path gives the same cookie until the file changes.
 *
 * Return: 0, -EINVAL (not a regular file), -ENOSPC (the table is full) or -ENOMEM.
 */
int dcprof_cookie_get(struct dcprof_reader *reader, const struct path *path, u64 *cookie);

#endif /* DCPROF_DCOOKIES_H */
