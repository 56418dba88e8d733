// SPDX-License-Identifier: GPL-2.0
/*
 * Taking unwind rows from a reader, and binding them to cookies.
 *
 * Rows derive from files that any user can make. They are checked after they have
 * been copied, and never change again. Everything here may sleep.
 */
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "arch.h"
#include "params.h"
#include "rows.h"

u64 dcprof_rows_budget(void)
{
	return (u64)READ_ONCE(dcprof_rows_mb) << 20;
}

/* Reserved before the allocation, so that concurrent uploads cannot overdraw. */
static bool reserve(struct dcprof_reader *reader, size_t bytes)
{
	bool fits;

	mutex_lock(&dcprof_table_mutex);
	fits = bytes <= INT_MAX && reader->rows_bytes + bytes <= dcprof_rows_budget();
	if (fits)
		WRITE_ONCE(reader->rows_bytes, reader->rows_bytes + bytes);
	mutex_unlock(&dcprof_table_mutex);
	return fits;
}

static struct dcprof_rows *load(const void __user *source, u32 count, size_t bytes)
{
	struct dcprof_rows *rows = kvmalloc(bytes, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	int err = 0;

	if (!rows)
		return ERR_PTR(-ENOMEM);
	rows->bytes = bytes;
	/* A table that spans nothing has no rule for any offset. */
	rows->table = (struct dcprof_unwind_table) {};
	if (!count)
		return rows;

	if (copy_from_user(rows->rows, source, flex_array_size(rows, rows, count)))
		err = -EFAULT;
	else if (!dcprof_unwind_rows_valid(DCPROF_ARCH, rows->rows, count))
		err = -EINVAL;
	if (err) {
		kvfree(rows);
		return ERR_PTR(err);
	}
	dcprof_unwind_table_init(&rows->table, rows->rows, count, (u32 *)&rows->rows[count]);
	return rows;
}

int dcprof_rows_add(struct dcprof_reader *reader, struct dcprof_rows_add *add)
{
	struct dcprof_rows *rows;
	const size_t bytes = struct_size(rows, rows, add->nr_rows) +
			     dcprof_unwind_index_entries(add->nr_rows) * sizeof(u32);
	u32 handle = 0;
	int err;

	if (add->nr_rows && add->row_size != sizeof(rows->rows[0]))
		return -EINVAL;
	if (!reserve(reader, bytes))
		return -ENOSPC;
	rows = load(u64_to_user_ptr(add->rows), add->nr_rows, bytes);

	mutex_lock(&dcprof_table_mutex);
	err = PTR_ERR_OR_ZERO(rows);
	if (!err && reader->rows_serial == U32_MAX) {
		kvfree(rows);
		err = -ENOSPC;
	} else if (!err) {
		rows->serial = ++reader->rows_serial;
		err = xa_alloc_cyclic(&reader->rows, &handle, rows, xa_limit_31b,
				      &reader->last_handle, GFP_KERNEL_ACCOUNT);
		if (err < 0)
			kvfree(rows);
	}
	if (err < 0)
		WRITE_ONCE(reader->rows_bytes, reader->rows_bytes - bytes);
	mutex_unlock(&dcprof_table_mutex);

	add->handle = handle;
	return min(err, 0);
}

int dcprof_rows_bind(struct dcprof_reader *reader, u64 handle, u64 id)
{
	struct dcprof_cookie *cookie;
	struct dcprof_rows *rows;
	int err = 0;

	dcprof_cookies_settle();
	mutex_lock(&dcprof_table_mutex);
	rows = xa_load(&reader->rows, handle);
	cookie = dcprof_cookie_of_id(id);
	if (rows && id >= DCPROF_COOKIE_VDSO && id <= DCPROF_COOKIE_ANON)
		rcu_assign_pointer(reader->fileless_rows[id], rows);
	else if (!rows || !cookie)
		err = -EINVAL;
	else if (!(cookie->flags & DCPROF_COOKIE_RETIRED))
		rcu_assign_pointer(cookie->rows[reader->slot], rows);
	mutex_unlock(&dcprof_table_mutex);
	return err;
}

static void unbind_from(struct dcprof_rows __rcu **place, const struct dcprof_rows *rows)
{
	if (!rows || rcu_access_pointer(*place) == rows)
		RCU_INIT_POINTER(*place, NULL);
}

/*
 * Unbind @rows, or with NULL all of the reader's. A cookie that is no longer live
 * keeps its pointer, but only samplers that are already running can reach it.
 */
static void unbind(struct dcprof_reader *reader, const struct dcprof_rows *rows)
{
	struct dcprof_cookie *cookie;
	unsigned int id;

	lockdep_assert_held(&dcprof_table_mutex);
	list_for_each_entry(cookie, &dcprof_live_cookies, link)
		unbind_from(&cookie->rows[reader->slot], rows);
	for (id = DCPROF_COOKIE_VDSO; id <= DCPROF_COOKIE_ANON; id++)
		unbind_from(&reader->fileless_rows[id], rows);
}

int dcprof_rows_release(struct dcprof_reader *reader, u64 handle)
{
	struct dcprof_rows *rows;

	mutex_lock(&dcprof_table_mutex);
	rows = xa_erase(&reader->rows, handle);
	if (rows) {
		unbind(reader, rows);
		WRITE_ONCE(reader->rows_bytes, reader->rows_bytes - rows->bytes);
	}
	mutex_unlock(&dcprof_table_mutex);
	if (!rows)
		return -EINVAL;

	kvfree_rcu(rows, rcu);
	return 0;
}

/* The reader no longer samples, so nothing need wait. Under dcprof_table_mutex. */
void dcprof_rows_release_all(struct dcprof_reader *reader)
{
	struct dcprof_rows *rows;
	unsigned long handle;

	unbind(reader, NULL);
	xa_for_each(&reader->rows, handle, rows)
		kvfree(rows);
	xa_destroy(&reader->rows);
}
