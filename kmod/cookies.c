// SPDX-License-Identifier: GPL-2.0
/*
 * Finding and making cookies.
 *
 * An interrupt can neither allocate nor take a path's references, so it fills a
 * spare entry and holds the struct file, which is one atomic increment. A worker
 * then settles the entry: it trades the file, which would keep its locks and its
 * write access alive, for the path and the inode.
 */
#include <linux/dcache.h>
#include <linux/file.h>
#include <linux/hashtable.h>
#include <linux/slab.h>

#include "cookies.h"
#include "params.h"
#include "watch.h"

#define HASH_ORDER	13
/* How many files can be new before the worker next runs. */
#define NR_SPARES	512
#define MAX_NAME_BYTES	(32UL << 20)
#define DELETED_SUFFIX	" (deleted)"

/* Guards the lists of cookies, and each one's pins and flags. */
DEFINE_MUTEX(dcprof_table_mutex);
LIST_HEAD(dcprof_live_cookies);
unsigned long dcprof_cookie_epoch __read_mostly;
static DEFINE_HASHTABLE(by_id, HASH_ORDER);

/* Guards what follows. Samplers take it only to add a cookie. */
static DEFINE_RAW_SPINLOCK(hash_lock);
static DEFINE_HASHTABLE(by_path, HASH_ORDER);
static DEFINE_HASHTABLE(by_mapping, HASH_ORDER);
static LIST_HEAD(spares);
static LIST_HEAD(fresh);
static unsigned int nr_spares, nr_pins, nr_cookies;
static size_t name_bytes;
static u64 next_id = DCPROF_COOKIE_FIRST;

static struct work_struct settle_work;

/* @settle is queued whenever there are fresh cookies. */
void __init dcprof_cookies_init(work_func_t settle)
{
	INIT_WORK(&settle_work, settle);
}

static struct hlist_head *path_bucket(const struct path *path)
{
	return &by_path[hash_long((unsigned long)path->dentry + (unsigned long)path->mnt,
				  HASH_ORDER)];
}

static __always_inline struct dcprof_cookie *find(const struct path *path,
						  const struct inode *inode)
{
	struct dcprof_cookie *cookie;

	hlist_for_each_entry_rcu(cookie, path_bucket(path), by_path, irqs_disabled())
		if (cookie->inode == inode && cookie->path.dentry == path->dentry &&
		    cookie->path.mnt == path->mnt && dcprof_cookie_is_current(cookie))
			return cookie;
	return NULL;
}

/* Take a spare entry for @inode at @path, or NULL. Under hash_lock. */
static struct dcprof_cookie *claim(const struct path *path, struct inode *inode)
{
	struct dcprof_cookie *cookie;

	if (!nr_spares || nr_pins >= DCPROF_MAX_PINS || nr_cookies >= DCPROF_MAX_COOKIES ||
	    name_bytes >= MAX_NAME_BYTES)
		return NULL;

	cookie = list_first_entry(&spares, struct dcprof_cookie, link);
	list_del_init(&cookie->link);
	nr_spares--;
	WRITE_ONCE(nr_pins, nr_pins + 1);
	WRITE_ONCE(nr_cookies, nr_cookies + 1);

	cookie->id = next_id++;
	cookie->path = *path;
	cookie->inode = inode;
	cookie->links = READ_ONCE(inode->i_nlink);
	cookie->stamps = dcprof_stamps_of(inode);
	cookie->entry = dcprof_entry_of(path->dentry);
	return cookie;
}

/* Under hash_lock. */
static void publish(struct dcprof_cookie *cookie)
{
	/* First, so that whoever sees the cookie can wait for its settling. */
	list_add_tail(&cookie->link, &fresh);
	queue_work(dcprof_cookie_wq, &settle_work);

	hlist_add_head_rcu(&cookie->by_path, path_bucket(&cookie->path));
	hash_add_rcu(by_mapping, &cookie->by_mapping, (unsigned long)cookie->mapping);
}

/*
 * The cookie of a regular @file that the caller keeps alive, made if need be; NULL if the
 * table is full. Interrupts are off, and the result is good until they go on. Not in NMI.
 */
noinline struct dcprof_cookie *dcprof_cookie_add(struct file *file)
{
	const struct path *path = dcprof_compat_user_path(file);
	struct dcprof_cookie *cookie;

	dcprof_assert_sampler();
	raw_spin_lock(&hash_lock);
	cookie = find(path, file_inode(file));
	if (!cookie) {
		cookie = claim(path, file_inode(file));
		if (cookie) {
			cookie->file = get_file(file);
			cookie->real_path = *dcprof_compat_real_path(file);
			cookie->mapping = file->f_mapping;
			publish(cookie);
		}
	}
	raw_spin_unlock(&hash_lock);
	return cookie;
}

/* The same without making one, and so in NMI context too. */
struct dcprof_cookie *dcprof_cookie_find(struct file *file)
{
	return find(dcprof_compat_user_path(file), file_inode(file));
}

/*
 * Whether a JIT may be writing code to @file: it is open for that, or has no name, and
 * has changed since it got a cookie. Another would be out of date as soon. Context as above.
 */
bool dcprof_file_is_changing(struct file *file)
{
	const struct path *path = dcprof_compat_user_path(file);
	const struct inode *inode = file_inode(file);
	const struct dcprof_stamps now = dcprof_stamps_of(inode);
	struct dcprof_cookie *cookie;

	if (READ_ONCE(inode->i_nlink) && !inode_is_open_for_write(inode))
		return false;
	hlist_for_each_entry_rcu(cookie, path_bucket(path), by_path, irqs_disabled())
		if (cookie->inode == inode &&
		    (cookie->stamps.mtime != now.mtime || cookie->stamps.size != now.size))
			return true;
	return false;
}

/* Any cookie whose bytes are in @mapping, which is only compared. Context as above. */
struct dcprof_cookie *dcprof_cookie_of_mapping(const struct address_space *mapping)
{
	struct dcprof_cookie *cookie;

	hash_for_each_possible_rcu(by_mapping, cookie, by_mapping, (unsigned long)mapping,
				   irqs_disabled())
		if (cookie->mapping == mapping && dcprof_cookie_is_current(cookie))
			return cookie;
	return NULL;
}

static void pin(struct dcprof_cookie *cookie)
{
	path_get(&cookie->path);
	path_get(&cookie->real_path);
	ihold(cookie->inode);
}

/*
 * The cookie of @path, which may still be fresh; NULL if the table is full.
 * Under dcprof_table_mutex, which keeps it from being settled or retired.
 */
struct dcprof_cookie *dcprof_cookie_of_path(const struct path *path)
{
	struct inode *inode = d_inode(path->dentry);
	struct dcprof_cookie *cookie;
	bool added = false;

	lockdep_assert_held(&dcprof_table_mutex);
	raw_spin_lock_irq(&hash_lock);
	cookie = find(path, inode);
	if (!cookie) {
		cookie = claim(path, inode);
		if (cookie) {
			cookie->real_path = *path;
			cookie->mapping = inode->i_mapping;
			publish(cookie);
			added = true;
		}
	}
	raw_spin_unlock_irq(&hash_lock);

	if (added)
		pin(cookie);
	return cookie;
}

/* Any cookie that has been settled. Under dcprof_table_mutex. */
struct dcprof_cookie *dcprof_cookie_of_id(u64 id)
{
	struct dcprof_cookie *cookie;

	lockdep_assert_held(&dcprof_table_mutex);
	hash_for_each_possible(by_id, cookie, by_id, id)
		if (cookie->id == id)
			return cookie;
	return NULL;
}

/*
 * The name is saved now, because it loses its prefix when the mount is detached.
 * Only the worker does this, so names are from the machine's root, whoever asks.
 */
static char *save_name(struct dcprof_cookie *cookie)
{
	static char buffer[PATH_MAX + sizeof(DELETED_SUFFIX)];
	const struct dentry *dentry = cookie->path.dentry;
	const size_t suffix = strlen(DELETED_SUFFIX);
	size_t length;
	bool deleted;
	char *name;

	/* A real name can end in the suffix too, so know whether d_path() added it. */
	do {
		deleted = d_unlinked(dentry);
		name = d_path(&cookie->path, buffer, sizeof(buffer));
	} while (deleted != d_unlinked(dentry));
	if (IS_ERR(name))
		return name;

	/* A memfd makes up its own name, with the suffix. */
	if (dentry->d_op && dentry->d_op->d_dname && IS_ROOT(dentry))
		deleted = true;

	length = strlen(name);
	if (deleted && length > suffix && !strcmp(name + length - suffix, DELETED_SUFFIX)) {
		cookie->flags |= DCPROF_COOKIE_DELETED;
		length -= suffix;
	}
	if (length >= PATH_MAX)
		return ERR_PTR(-ENAMETOOLONG);
	return kmemdup_nul(name, length, GFP_KERNEL) ?: ERR_PTR(-ENOMEM);
}

static size_t name_size(const struct dcprof_cookie *cookie)
{
	return IS_ERR(cookie->name) ? 0 : strlen(cookie->name) + 1;
}

static bool is_overwritten(const struct dcprof_cookie *cookie)
{
	const struct dcprof_stamps now = dcprof_stamps_of(cookie->inode);

	if (now.size != cookie->stamps.size || now.mtime != cookie->stamps.mtime)
		return true;
	if (cookie->watch)
		return dcprof_watch_saw_change(cookie->watch);
	/* With no witness, only a rename, or a link that came or went, excuses a new ctime. */
	return now.ctime != cookie->stamps.ctime &&
	       READ_ONCE(cookie->inode->i_nlink) == cookie->links &&
	       dcprof_entry_of(cookie->path.dentry) == cookie->entry;
}

/* The DCPROF_COOKIE_* flags of @cookie now. Under dcprof_table_mutex. */
u32 dcprof_cookie_flags(struct dcprof_cookie *cookie)
{
	if (cookie->flags & DCPROF_COOKIE_RETIRED)
		return cookie->flags;

	if (d_unlinked(cookie->path.dentry))
		cookie->flags |= DCPROF_COOKIE_DELETED;
	if (is_overwritten(cookie))
		cookie->flags |= DCPROF_COOKIE_OVERWRITTEN;
	return cookie->flags;
}

static void start_watching(struct dcprof_cookie *cookie)
{
	struct dcprof_watch *watch = dcprof_watch_create(cookie->inode, cookie->links);

	/* The time since the sample had no witness. */
	if (is_overwritten(cookie))
		cookie->flags |= DCPROF_COOKIE_OVERWRITTEN;
	cookie->watch = watch;
}

void dcprof_cookies_take_fresh(struct list_head *batch)
{
	raw_spin_lock_irq(&hash_lock);
	list_splice_init(&fresh, batch);
	raw_spin_unlock_irq(&hash_lock);
}

/* For one of that batch. Under dcprof_table_mutex. */
void dcprof_cookie_make_live(struct dcprof_cookie *cookie)
{
	if (cookie->file) {
		pin(cookie);
		fput(cookie->file);
		cookie->file = NULL;
	}
	start_watching(cookie);
	dcprof_compat_with_machine_root()
		cookie->name = save_name(cookie);
	cookie->last_used = jiffies;

	raw_spin_lock_irq(&hash_lock);
	name_bytes += name_size(cookie);
	raw_spin_unlock_irq(&hash_lock);

	list_move_tail(&cookie->link, &dcprof_live_cookies);
	hash_add(by_id, &cookie->by_id, cookie->id);
}

/* Wait until every cookie that the caller can know of is live. Holds no lock. */
void dcprof_cookies_settle(void)
{
	flush_work(&settle_work);
}

/* Top up the spare entries. May sleep. */
int dcprof_cookies_refill(void)
{
	while (READ_ONCE(nr_spares) < NR_SPARES) {
		struct dcprof_cookie *cookie = kzalloc(sizeof(*cookie), GFP_KERNEL);

		if (!cookie)
			return -ENOMEM;
		raw_spin_lock_irq(&hash_lock);
		list_add(&cookie->link, &spares);
		nr_spares++;
		raw_spin_unlock_irq(&hash_lock);
	}
	return 0;
}

/* Hide a live cookie from new samples. Under dcprof_table_mutex. */
void dcprof_cookie_unhash(struct dcprof_cookie *cookie)
{
	raw_spin_lock_irq(&hash_lock);
	hlist_del_rcu(&cookie->by_path);
	hlist_del_rcu(&cookie->by_mapping);
	WRITE_ONCE(nr_pins, nr_pins - 1);
	/* Pairs with dcprof_task_refresh(): who sees the new epoch cannot find it. */
	smp_store_release(&dcprof_cookie_epoch, dcprof_cookie_epoch + 1);
	raw_spin_unlock_irq(&hash_lock);
}

/* Free a retired cookie that nobody holds. Under dcprof_table_mutex. */
void dcprof_cookie_free(struct dcprof_cookie *cookie)
{
	raw_spin_lock_irq(&hash_lock);
	name_bytes -= name_size(cookie);
	WRITE_ONCE(nr_cookies, nr_cookies - 1);
	raw_spin_unlock_irq(&hash_lock);

	hash_del(&cookie->by_id);
	if (!IS_ERR(cookie->name))
		kfree(cookie->name);
	kfree(cookie);
}

unsigned int dcprof_cookies_count(void)
{
	return READ_ONCE(nr_cookies);
}

unsigned int dcprof_pins_count(void)
{
	return READ_ONCE(nr_pins);
}

void dcprof_cookies_exit(void)
{
	struct dcprof_cookie *cookie, *next;

	WARN_ON(nr_cookies);
	list_for_each_entry_safe(cookie, next, &spares, link)
		kfree(cookie);
}
