/* SPDX-License-Identifier: GPL-2.0 */
/* Memory management, across kernel versions. */
#ifndef DCPROF_COMPAT_MM_H
#define DCPROF_COMPAT_MM_H

#include <linux/mm.h>

#include "compat-features.h"

static inline void dcprof_compat_vm_flags_mod(struct vm_area_struct *vma, unsigned long set,
					      unsigned long clear)
{
#ifdef DCPROF_HAVE_VM_FLAGS_MOD
	vm_flags_mod(vma, set, clear);
#else
	vma->vm_flags = (vma->vm_flags | set) & ~clear;
#endif
}

/*
 * A number that changes whenever @mm's mmap lock is taken for writing, which every
 * change of its mappings needs. Returns false if the kernel keeps none.
 */
static inline bool dcprof_compat_mmap_version(struct mm_struct *mm, unsigned int *version)
{
#ifdef DCPROF_HAVE_MM_LOCK_SEQCOUNT
	*version = READ_ONCE(mm->mm_lock_seq.sequence);
	return true;
#else
	*version = 0;
	return false;
#endif
}

#endif /* DCPROF_COMPAT_MM_H */
