// SPDX-License-Identifier: GPL-2.0
/*
 * Compile tests. Kbuild compiles this file once for each PROBE_X, and defines
 * DCPROF_HAVE_X in compat-features.h where that works. It is never linked.
 */
#include <linux/fs.h>
#include <linux/fs_struct.h>
#include <linux/mm.h>

static inline void probe(struct file *file, struct vm_area_struct *vma)
{
#if defined(PROBE_FILE_USER_PATH)
	file_user_path(file);
#elif defined(PROBE_FILE_REAL_PATH)
	file_real_path(file);
#elif defined(PROBE_INODE_GET_CTIME)
	inode_get_ctime(file_inode(file));
#elif defined(PROBE_INODE_GET_MTIME)
	inode_get_mtime(file_inode(file));
#elif defined(PROBE_VM_FLAGS_MOD)
	vm_flags_mod(vma, 0, 0);
#elif defined(PROBE_MM_LOCK_SEQCOUNT)
	raw_read_seqcount(&vma->vm_mm->mm_lock_seq);
#elif defined(PROBE_INIT_FS)
	__override_init_fs();
#endif
}
