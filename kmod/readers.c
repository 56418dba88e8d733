// SPDX-License-Identifier: GPL-2.0
/*
 * Readers: open descriptors of the device, and other modules. Everything here may sleep.
 */
#include <linux/export.h>
#include <linux/slab.h>

#include "dcookies.h"
#include "pins.h"
#include "readers.h"
#include "rows.h"

struct dcprof_reader *dcprof_reader_create(bool is_device)
{
	struct dcprof_reader *reader = kzalloc(sizeof(*reader), GFP_KERNEL);
	int err;

	if (!reader)
		return ERR_PTR(-ENOMEM);
	init_waitqueue_head(&reader->wait);
	xa_init_flags(&reader->rows, XA_FLAGS_ALLOC1);

	mutex_lock(&dcprof_table_mutex);
	err = dcprof_notices_join(reader, is_device);
	mutex_unlock(&dcprof_table_mutex);
	if (err) {
		kfree(reader);
		return ERR_PTR(err);
	}
	return reader;
}

/* Its recording, if it had one, has been freed. Touches no user memory. */
void dcprof_reader_destroy(struct dcprof_reader *reader)
{
	dcprof_cookies_settle();

	mutex_lock(&dcprof_table_mutex);
	dcprof_rows_release_all(reader);
	dcprof_notices_leave(reader);
	mutex_unlock(&dcprof_table_mutex);

	dcprof_pins_drop_unheld();
	kfree(reader);
}

int dcprof_reader_ack(struct dcprof_reader *reader, u64 id)
{
	struct dcprof_cookie *cookie;

	dcprof_cookies_settle();
	mutex_lock(&dcprof_table_mutex);
	cookie = dcprof_cookie_of_id(id);
	if (cookie)
		__clear_bit(reader->slot, &cookie->unacked);
	mutex_unlock(&dcprof_table_mutex);
	return cookie ? 0 : -EINVAL;
}

int dcprof_reader_forget(struct dcprof_reader *reader, u64 id)
{
	struct dcprof_cookie *cookie;
	int err;

	dcprof_cookies_settle();
	mutex_lock(&dcprof_table_mutex);
	cookie = dcprof_cookie_of_id(id);
	err = cookie ? dcprof_notices_forget(reader, cookie) : -EINVAL;
	mutex_unlock(&dcprof_table_mutex);
	return err;
}

/* A copy of the name of cookie @id, for the caller to free, or an ERR_PTR. */
char *dcprof_cookie_name(u64 id, u32 *flags)
{
	struct dcprof_cookie *cookie;
	char *name = ERR_PTR(-EINVAL);

	dcprof_cookies_settle();
	mutex_lock(&dcprof_table_mutex);
	cookie = dcprof_cookie_of_id(id);
	if (cookie) {
		*flags = dcprof_cookie_flags(cookie);
		name = cookie->name;
		if (!IS_ERR(name))
			name = kstrdup(name, GFP_KERNEL) ?: ERR_PTR(-ENOMEM);
	}
	mutex_unlock(&dcprof_table_mutex);
	return name;
}

struct dcprof_reader *dcprof_cookie_register(void)
{
	return dcprof_reader_create(false);
}
EXPORT_SYMBOL_GPL(dcprof_cookie_register);

void dcprof_cookie_unregister(struct dcprof_reader *reader)
{
	dcprof_reader_destroy(reader);
}
EXPORT_SYMBOL_GPL(dcprof_cookie_unregister);

int dcprof_cookie_get(struct dcprof_reader *reader, const struct path *path, u64 *id)
{
	struct dcprof_cookie *cookie;
	int err;

	if (!d_is_reg(path->dentry))
		return -EINVAL;
	err = dcprof_cookies_refill();
	if (err)
		return err;

	mutex_lock(&dcprof_table_mutex);
	cookie = dcprof_cookie_of_path(path);
	if (cookie) {
		__set_bit(reader->slot, &cookie->holders);
		__set_bit(reader->slot, &cookie->keepers);
		*id = cookie->id;
	}
	mutex_unlock(&dcprof_table_mutex);
	return cookie ? 0 : -ENOSPC;
}
EXPORT_SYMBOL_GPL(dcprof_cookie_get);
