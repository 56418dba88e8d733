/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The cookie table, which all readers share. A cookie's life:
 *
 *   fresh     made in an interrupt; holds the struct file		cookies.c
 *   live      a worker has named it, and holds path and inode instead	pins.c
 *   retiring  out of the hashes; waits for the samplers that saw it	pins.c
 *   retired   only a name, until its last holder forgets it		notices.c
 *
 * Each of readers.c, rows.c, pins.c, notices.c and cookies.c calls only those after it.
 *
 * Samplers find cookies with interrupts off, which makes them RCU readers.
 * Locks, outermost first: pins.c's retire_mutex, dcprof_table_mutex, and
 * cookies.c's hash_lock.
 */
#ifndef DCPROF_COOKIES_H
#define DCPROF_COOKIES_H

#include <linux/list.h>
#include <linux/mutex.h>
#include <linux/path.h>
#include <linux/workqueue.h>

#include <dcprof.h>

#include "compat/fs.h"

#define DCPROF_MAX_READERS	16
#define DCPROF_MAX_PINS		16384
#define DCPROF_MAX_COOKIES	65536

struct dcprof_rows;
struct dcprof_watch;

/* What tells one version of a file from the next. */
struct dcprof_stamps {
	loff_t size;
	s64 mtime;
	s64 ctime;
};

/* A place in the queue of notices; see notices.c. */
struct dcprof_note {
	struct list_head link;
	struct dcprof_cookie *cookie;
	enum dcprof_record_type type;
};

struct dcprof_cookie {
	/* For samplers. Only @used and @rows change while it is hashed. */
	struct hlist_node by_path;
	struct path path;		/* as the process named the file */
	struct inode *inode;		/* that holds the bytes */
	struct dcprof_stamps stamps;
	u64 id;
	bool used;			/* since the reaper last looked */
	struct dcprof_rows __rcu *rows[DCPROF_MAX_READERS];
	struct hlist_node by_mapping;
	struct address_space *mapping;

	/* The rest is under dcprof_table_mutex once the cookie is live. */
	struct file *file;		/* while fresh */
	struct path real_path;		/* for reopening; differs on overlayfs */
	unsigned int links;		/* i_nlink, as old as @stamps */
	u64 entry;			/* dcprof_entry_of() @path, as old too */
	struct dcprof_watch *watch;	/* while pinned, unless memory was short */
	struct list_head link;		/* in the list of its state */
	struct hlist_node by_id;
	char *name;			/* or an ERR_PTR */
	u32 flags;			/* DCPROF_COOKIE_*; none is ever cleared */
	unsigned long last_used;	/* jiffies */
	/* Sets of readers, by slot. */
	unsigned long holders;
	unsigned long unacked;
	unsigned long keepers;		/* modules, whose pins never go idle */
	struct dcprof_note born;
	struct dcprof_note retired;
};

extern struct mutex dcprof_table_mutex;
extern struct list_head dcprof_live_cookies;	/* oldest first */
/* Rises when cookies leave the hashes: a pointer kept from before is then stale. */
extern unsigned long dcprof_cookie_epoch;

/* The context in which cookies are made. Only lockdep's kernels check it. */
static inline void dcprof_assert_sampler(void)
{
	lockdep_assert_once(irqs_disabled() && !in_nmi());
}

static inline struct dcprof_stamps dcprof_stamps_of(const struct inode *inode)
{
	const struct timespec64 mtime = dcprof_compat_mtime(inode);
	const struct timespec64 ctime = dcprof_compat_ctime(inode);

	return (struct dcprof_stamps) {
		.size = i_size_read(inode),
		.mtime = mtime.tv_sec * NSEC_PER_SEC + mtime.tv_nsec,
		.ctime = ctime.tv_sec * NSEC_PER_SEC + ctime.tv_nsec,
	};
}

/* A number that changes when @dentry is renamed. Any context. */
static inline u64 dcprof_entry_of(const struct dentry *dentry)
{
	return READ_ONCE(dentry->d_name.hash_len) ^ (unsigned long)READ_ONCE(dentry->d_parent);
}

/* Whether the file is still the version that @cookie stands for. */
static __always_inline bool dcprof_cookie_is_current(const struct dcprof_cookie *cookie)
{
	const struct dcprof_stamps now = dcprof_stamps_of(cookie->inode);

	return now.size == cookie->stamps.size && now.mtime == cookie->stamps.mtime &&
	       now.ctime == cookie->stamps.ctime;
}

/* Note that a sample carries @cookie. Reading first keeps the cache line shared. */
static inline u64 dcprof_cookie_use(struct dcprof_cookie *cookie)
{
	if (unlikely(!READ_ONCE(cookie->used)))
		WRITE_ONCE(cookie->used, true);
	return cookie->id;
}

void dcprof_cookies_init(work_func_t settle);
struct dcprof_cookie *dcprof_cookie_add(struct file *file);
struct dcprof_cookie *dcprof_cookie_find(struct file *file);
bool dcprof_file_is_changing(struct file *file);
struct dcprof_cookie *dcprof_cookie_of_mapping(const struct address_space *mapping);
struct dcprof_cookie *dcprof_cookie_of_path(const struct path *path);
struct dcprof_cookie *dcprof_cookie_of_id(u64 id);
u32 dcprof_cookie_flags(struct dcprof_cookie *cookie);
void dcprof_cookies_take_fresh(struct list_head *batch);
void dcprof_cookie_make_live(struct dcprof_cookie *cookie);
int dcprof_cookies_refill(void);
void dcprof_cookies_settle(void);
void dcprof_cookie_unhash(struct dcprof_cookie *cookie);
void dcprof_cookie_free(struct dcprof_cookie *cookie);
unsigned int dcprof_cookies_count(void);
unsigned int dcprof_pins_count(void);
void dcprof_cookies_exit(void);

#endif /* DCPROF_COOKIES_H */
