/* SPDX-License-Identifier: GPL-2.0 */
/* Files and inodes, across kernel versions. */
#ifndef DCPROF_COMPAT_FS_H
#define DCPROF_COMPAT_FS_H

#include <linux/cred.h>
#include <linux/fs.h>
#include <linux/fs_struct.h>
#include <linux/mm_types.h>

#include "compat-features.h"

static inline struct timespec64 dcprof_compat_mtime(const struct inode *inode)
{
#ifdef DCPROF_HAVE_INODE_GET_MTIME
	return inode_get_mtime(inode);
#else
	return inode->i_mtime;
#endif
}

static inline struct timespec64 dcprof_compat_ctime(const struct inode *inode)
{
#ifdef DCPROF_HAVE_INODE_GET_CTIME
	return inode_get_ctime(inode);
#else
	return inode->i_ctime;
#endif
}

/*
 * A file mapped through overlayfs has the real inode. Its f_path is the real path
 * too where there is file_user_path(), and before that the overlay's, which after
 * a copy-up leads to another inode.
 */
static inline const struct path *dcprof_compat_user_path(struct file *file)
{
#ifdef DCPROF_HAVE_FILE_USER_PATH
	return file_user_path(file);
#else
	return &file->f_path;
#endif
}

/* The path to reopen @file by. In Linux 6.5 and 6.6 the real one is kept beside f_path. */
static inline const struct path *dcprof_compat_real_path(struct file *file)
{
#ifdef DCPROF_HAVE_FILE_REAL_PATH
	return file_real_path(file);
#else
	return &file->f_path;
#endif
}

/* Open anew the file that had that path, and @inode. May sleep. */
static inline struct file *dcprof_compat_reopen(const struct path *path, struct inode *inode,
						int flags)
{
#if !defined(DCPROF_HAVE_FILE_USER_PATH) && !defined(DCPROF_HAVE_FILE_REAL_PATH)
	if (inode != d_inode(path->dentry))
		return open_with_fake_path(path, flags | O_NOATIME, inode, current_cred());
#endif
	return dentry_open(path, flags, current_cred());
}

/* Runs the next statement of a worker with the machine's root, which it may not have. */
#ifdef DCPROF_HAVE_INIT_FS
#define dcprof_compat_with_machine_root()	scoped_with_init_fs()
#else
#define dcprof_compat_with_machine_root()
#endif

/* A reference to the executable of @mm, or NULL. Interrupts are off. */
static inline struct file *dcprof_compat_get_exe(struct mm_struct *mm)
{
#ifdef get_file_rcu
	struct file *file = rcu_dereference_sched(mm->exe_file);

	return file && get_file_rcu(file) ? file : NULL;
#else
	return get_file_rcu(&mm->exe_file);
#endif
}

#endif /* DCPROF_COMPAT_FS_H */
