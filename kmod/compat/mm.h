/* SPDX-License-Identifier: GPL-2.0 */
/* Memory management, across kernel versions. */
#ifndef DCPROF_COMPAT_MM_H
#define DCPROF_COMPAT_MM_H

#include <linux/mm.h>
#include <linux/version.h>

#include "compat-features.h"

/* No compile test can see this: stacks used to grow under the mmap read lock. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 37)
#error "dcprof needs Linux 6.1.37 or later"
#endif

static inline void dcprof_compat_vm_flags_mod(struct vm_area_struct *vma, unsigned long set,
					      unsigned long clear)
{
#ifdef DCPROF_HAVE_VM_FLAGS_MOD
	vm_flags_mod(vma, set, clear);
#else
	vma->vm_flags = (vma->vm_flags | set) & ~clear;
#endif
}

#endif /* DCPROF_COMPAT_MM_H */
