/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reading the current task's memory from a hard interrupt, with page faults
 * disabled. Any address may be given. These are inline because a walk is little
 * else: copy_from_user_nofault() costs more than the rest of a step.
 */
#ifndef DCPROF_USER_H
#define DCPROF_USER_H

#include <linux/uaccess.h>

static __always_inline bool dcprof_user_read(unsigned long address, u64 *values, size_t count)
{
	const u64 __user *source = (const u64 __user *)address;
	size_t i;

	if (!user_access_begin(source, count * sizeof(*source)))
		return false;
	if (__builtin_constant_p(count) && count == 2) {
		/* A frame record. As a loop it would be kept in memory, not in registers. */
		unsafe_get_user(values[0], &source[0], fault);
		unsafe_get_user(values[1], &source[1], fault);
	} else {
		for (i = 0; i < count; i++)
			unsafe_get_user(values[i], &source[i], fault);
	}
	user_access_end();
	return true;
fault:
	user_access_end();
	return false;
}

#endif /* DCPROF_USER_H */
