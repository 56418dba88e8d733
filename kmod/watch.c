// SPDX-License-Identifier: GPL-2.0
/*
 * Noticing that a pinned file has been written to.
 *
 * Timestamps cannot tell. "cp -p" may leave the size and the mtime as they were,
 * and the ctime also moves when the file is renamed or deleted, which is just when
 * a cookie is needed. So each pin has an fsnotify mark.
 */
#include <linux/fsnotify_backend.h>
#include <linux/slab.h>
#include <linux/wait_bit.h>

#include "watch.h"

struct dcprof_watch {
	struct fsnotify_mark mark;
	atomic_t links;		/* as far as events have told */
	bool saw_change;
};

static struct fsnotify_group *group;
static atomic_t nr_watches;

/* Each link that comes or goes has an event, though the count may have moved on by then. */
static bool note_link(struct dcprof_watch *watch, const struct inode *inode)
{
	const int links = READ_ONCE(inode->i_nlink);
	int known = atomic_read(&watch->links);

	do {
		if (known == links)
			return false;
	} while (!atomic_try_cmpxchg(&watch->links, &known, known < links ? known + 1 : known - 1));
	return true;
}

/*
 * Writes through a shared mapping raise no event, nor do some through overlayfs.
 * But they move the mtime, and putting it back raises FS_ATTRIB. So that counts as
 * a change too, unless it only tells of a link that came or went.
 */
static int handle_event(struct fsnotify_mark *mark, u32 mask, struct inode *inode,
			struct inode *dir, const struct qstr *name, u32 cookie)
{
	struct dcprof_watch *watch = container_of(mark, struct dcprof_watch, mark);

	if ((mask & FS_MODIFY) || ((mask & FS_ATTRIB) && !note_link(watch, inode)))
		WRITE_ONCE(watch->saw_change, true);
	return 0;
}

static void free_mark(struct fsnotify_mark *mark)
{
	kfree(container_of(mark, struct dcprof_watch, mark));
	if (atomic_dec_and_test(&nr_watches))
		wake_up_var(&nr_watches);
}

static const struct fsnotify_ops operations = {
	.handle_inode_event = handle_event,
	.free_mark = free_mark,
};

/* @links is the inode's count when it was sampled. NULL if memory is short. */
struct dcprof_watch *dcprof_watch_create(struct inode *inode, unsigned int links)
{
	struct dcprof_watch *watch = kzalloc(sizeof(*watch), GFP_KERNEL);

	if (!watch)
		return NULL;
	atomic_inc(&nr_watches);
	atomic_set(&watch->links, links);
	fsnotify_init_mark(&watch->mark, group);
	watch->mark.mask = FS_MODIFY | FS_ATTRIB;
	if (fsnotify_add_inode_mark(&watch->mark, inode, 0)) {
		fsnotify_put_mark(&watch->mark);
		return NULL;
	}
	return watch;
}

void dcprof_watch_destroy(struct dcprof_watch *watch)
{
	if (!watch)
		return;
	fsnotify_destroy_mark(&watch->mark, group);
	fsnotify_put_mark(&watch->mark);
}

bool dcprof_watch_saw_change(const struct dcprof_watch *watch)
{
	return READ_ONCE(watch->saw_change);
}

int __init dcprof_watches_init(void)
{
	/* One inode can have several cookies. */
	group = fsnotify_alloc_group(&operations, FSNOTIFY_GROUP_DUPS);
	return PTR_ERR_OR_ZERO(group);
}

void dcprof_watches_exit(void)
{
	/* An open that waits for a fanotify listener holds every mark of its file, ours too. */
	wait_var_event(&nr_watches, !atomic_read(&nr_watches));
	/* The worker that freed the last one may still be in free_mark(). */
	fsnotify_wait_marks_destroyed();
	fsnotify_put_group(group);
}
