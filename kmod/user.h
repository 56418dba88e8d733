/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reading a task's memory from an interrupt, with page faults disabled: that of @remote,
 * or else the current task's. Any address may be given. These are inline because a walk
 * is little else: copy_from_user_nofault() costs more than the rest of a step.
 */
#ifndef DCPROF_USER_H
#define DCPROF_USER_H

#include <linux/instrumented.h>
#include <linux/nospec.h>
#include <linux/uaccess.h>

#include "pages.h"

/* Read one word, or two. */
static __always_inline bool dcprof_user_read(struct dcprof_remote *remote, unsigned long address,
					     u64 *values, size_t count)
{
	const u64 __user *source = (const u64 __user *)address;

	if (unlikely(remote)) {
		/* A copy, so that @values can stay in registers. */
		u64 words[2];

		if (!dcprof_remote_read(remote, address, words, count * sizeof(u64)))
			return false;
		values[0] = words[0];
		if (count == 2)
			values[1] = words[1];
		return true;
	}
	if (!user_access_begin(source, count * sizeof(*source)))
		return false;
	unsafe_get_user(values[0], &source[0], fault);
	if (count == 2)
		unsafe_get_user(values[1], &source[1], fault);
	user_access_end();
	return true;
fault:
	user_access_end();
	return false;
}

/*
 * Read a block; after a failure @buffer may hold a part of it. In older kernels the
 * hardened wrappers of this copy take a spinlock to check a vmalloc'ed @buffer, and
 * the interrupted code may hold that.
 */
static inline bool dcprof_user_copy(struct dcprof_remote *remote, unsigned long address,
				    void *buffer, size_t bytes)
{
	const void __user *source = (const void __user *)address;
	unsigned long missing;

	if (remote)
		return dcprof_remote_read(remote, address, buffer, bytes);
	if (!access_ok(source, bytes))
		return false;
	barrier_nospec();
	instrument_copy_from_user_before(buffer, source, bytes);
	missing = raw_copy_from_user(buffer, source, bytes);
	instrument_copy_from_user_after(buffer, source, bytes, missing);
	return !missing;
}

#endif /* DCPROF_USER_H */
