// SPDX-License-Identifier: GPL-2.0
/*
 * Pins: taking them, opening the file behind one, and dropping them.
 *
 * A pin keeps its mount busy and a deleted file's space in use, so it must not
 * outlast the need for it. A reaper looks at the live cookies a few times a second.
 * Everything here may sleep.
 */
#include <linux/file.h>
#include <linux/sched.h>

#include "notices.h"
#include "params.h"
#include "pins.h"
#include "watch.h"

#define REAP_INTERVAL		(HZ / 4)
/* A pin that is in nobody's way stays this many times longer, and so do its rows. */
#define HARMLESS_FACTOR		30
/* Beyond these, idle pins go at once, and deleted ones unacknowledged if need be. */
#define CROWDED_PINS		(DCPROF_MAX_PINS / 2)
#define MAX_DELETED_BYTES	((s64)SZ_1G)

/* Held from a cookie's unhashing until it has retired. */
static DEFINE_MUTEX(retire_mutex);

static void reap_work_fn(struct work_struct *work);
static DECLARE_DELAYED_WORK(reap_work, reap_work_fn);

/* There are live cookies: see that the reaper runs. */
static void wake_reaper(void)
{
	queue_delayed_work(dcprof_cookie_wq, &reap_work, REAP_INTERVAL);
}

static void settle_work_fn(struct work_struct *work)
{
	struct dcprof_cookie *cookie, *next;
	LIST_HEAD(batch);

	mutex_lock(&dcprof_table_mutex);
	dcprof_cookies_take_fresh(&batch);
	list_for_each_entry_safe(cookie, next, &batch, link) {
		dcprof_cookie_make_live(cookie);
		dcprof_notices_announce(cookie);
	}
	mutex_unlock(&dcprof_table_mutex);

	wake_reaper();
	dcprof_cookies_refill();
}

/* Open the file that cookie @id pins. */
struct file *dcprof_pin_open(u64 id, u32 *flags)
{
	struct dcprof_cookie *cookie;
	struct path path, real_path;
	struct inode *inode;
	struct file *file;
	int err = 0;

	dcprof_cookies_settle();
	mutex_lock(&dcprof_table_mutex);
	cookie = dcprof_cookie_of_id(id);
	if (!cookie)
		err = -EINVAL;
	else if (dcprof_cookie_flags(cookie) & DCPROF_COOKIE_OVERWRITTEN)
		err = -ESTALE;
	else if (cookie->flags & DCPROF_COOKIE_RETIRED)
		err = -ENOENT;
	if (err) {
		mutex_unlock(&dcprof_table_mutex);
		return ERR_PTR(err);
	}

	/* Opening can wait on a lease or a server, so it goes by references of its own. */
	*flags = cookie->flags;
	path = cookie->path;
	real_path = cookie->real_path;
	inode = cookie->inode;
	path_get(&path);
	path_get(&real_path);
	ihold(inode);
	mutex_unlock(&dcprof_table_mutex);

	file = dcprof_compat_reopen(&real_path, inode, O_RDONLY | O_LARGEFILE);

	iput(inode);
	path_put(&real_path);
	path_put(&path);
	return file;
}

/* Under both mutexes. From here on, only retire() may touch the pin. */
static void begin_retiring(struct dcprof_cookie *cookie, struct list_head *batch)
{
	dcprof_cookie_flags(cookie);
	cookie->flags |= DCPROF_COOKIE_RETIRED;
	dcprof_cookie_unhash(cookie);
	list_move_tail(&cookie->link, batch);
}

/* Under retire_mutex alone, since dropping a deleted file can take long. */
static void retire(struct list_head *batch)
{
	struct dcprof_cookie *cookie, *next;

	if (list_empty(batch))
		return;

	/* After these two, every sample that carries one of the cookies is in a ring. */
	synchronize_rcu();
	flush_workqueue(dcprof_defer_wq);

	list_for_each_entry(cookie, batch, link) {
		dcprof_watch_destroy(cookie->watch);
		/* The inode first: the paths are what keeps its superblock alive. */
		iput(cookie->inode);
		path_put(&cookie->real_path);
		path_put(&cookie->path);
		cond_resched();
	}

	mutex_lock(&dcprof_table_mutex);
	list_for_each_entry_safe(cookie, next, batch, link) {
		list_del_init(&cookie->link);
		dcprof_notices_retire(cookie);
	}
	mutex_unlock(&dcprof_table_mutex);
}

/* How long @cookie may go unused. @deleted_bytes sums the idle deleted files so far. */
static unsigned long max_idle(struct dcprof_cookie *cookie, loff_t *deleted_bytes)
{
	const bool deleted = cookie->flags & DCPROF_COOKIE_DELETED;
	const unsigned long idle = msecs_to_jiffies(READ_ONCE(dcprof_idle_ms));
	const struct vfsmount *root = NULL;

	if (deleted) {
		if (*deleted_bytes > MAX_DELETED_BYTES)
			return 0;
		*deleted_bytes += inode_get_bytes(cookie->inode);
	}
	if (cookie->unacked)
		return msecs_to_jiffies(READ_ONCE(dcprof_stall_ms));
	if (dcprof_pins_count() > CROWDED_PINS)
		return 0;
	dcprof_compat_with_machine_root()
		root = READ_ONCE(current->fs->root.mnt);
	/* Nobody unmounts that. */
	return !deleted && cookie->path.mnt == root ? idle * HARMLESS_FACTOR : idle;
}

static void reap_work_fn(struct work_struct *work)
{
	struct dcprof_cookie *cookie, *next;
	loff_t deleted_bytes = 0;
	LIST_HEAD(batch);

	mutex_lock(&retire_mutex);
	mutex_lock(&dcprof_table_mutex);
	list_for_each_entry_safe(cookie, next, &dcprof_live_cookies, link) {
		if ((dcprof_cookie_flags(cookie) & DCPROF_COOKIE_OVERWRITTEN) && !cookie->keepers) {
			/* It is of no use, and its stamps may still match. */
			begin_retiring(cookie, &batch);
		} else if (READ_ONCE(cookie->used) || cookie->keepers) {
			WRITE_ONCE(cookie->used, false);
			cookie->last_used = jiffies;
		} else if (jiffies - cookie->last_used >= max_idle(cookie, &deleted_bytes)) {
			dcprof_notices_count_stall(cookie);
			begin_retiring(cookie, &batch);
		}
	}
	if (!list_empty(&dcprof_live_cookies))
		wake_reaper();
	mutex_unlock(&dcprof_table_mutex);

	retire(&batch);
	mutex_unlock(&retire_mutex);

	/* In case memory was short when the last cookie was settled. */
	dcprof_cookies_refill();
}

/* A reader has left. Returns once the cookies that nobody holds are gone. */
void dcprof_pins_drop_unheld(void)
{
	struct dcprof_cookie *cookie, *next;
	LIST_HEAD(batch);

	mutex_lock(&retire_mutex);
	mutex_lock(&dcprof_table_mutex);
	list_for_each_entry_safe(cookie, next, &dcprof_live_cookies, link)
		if (!cookie->holders)
			begin_retiring(cookie, &batch);
	mutex_unlock(&dcprof_table_mutex);

	retire(&batch);
	mutex_unlock(&retire_mutex);
}

void __init dcprof_pins_init(void)
{
	dcprof_cookies_init(settle_work_fn);
}

void dcprof_pins_exit(void)
{
	dcprof_cookies_settle();
	cancel_delayed_work_sync(&reap_work);
}
