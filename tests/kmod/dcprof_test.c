// SPDX-License-Identifier: GPL-2.0
/*
 * Uses dcprof's exports as another module would. While it is loaded it holds the
 * cookie of the file at path=, and shows it in its "cookie" parameter.
 */
#include <linux/module.h>
#include <linux/namei.h>

#include "dcookies.h"

static char *name;
module_param_named(path, name, charp, 0400);
MODULE_PARM_DESC(path, "The file to get a cookie for");

static unsigned long long cookie;
module_param(cookie, ullong, 0400);
MODULE_PARM_DESC(cookie, "Its cookie");

static struct dcprof_reader *reader;

/* A second user must get the same cookie, and its leaving must not end it. */
static int __init get_twice(const struct path *path)
{
	struct dcprof_reader *other = dcprof_cookie_register();
	u64 same;
	int err;

	if (IS_ERR(other))
		return PTR_ERR(other);
	err = dcprof_cookie_get(other, path, &same) ?: dcprof_cookie_get(reader, path, &cookie);
	dcprof_cookie_unregister(other);
	return err ?: (same == cookie ? 0 : -EPROTO);
}

static int __init test_init(void)
{
	struct path path;
	int err;

	err = name ? kern_path(name, LOOKUP_FOLLOW, &path) : -EINVAL;
	if (err)
		return err;

	reader = dcprof_cookie_register();
	err = PTR_ERR_OR_ZERO(reader);
	if (!err) {
		err = get_twice(&path);
		if (err)
			dcprof_cookie_unregister(reader);
	}
	path_put(&path);
	return err;
}

static void __exit test_exit(void)
{
	dcprof_cookie_unregister(reader);
}

module_init(test_init);
module_exit(test_exit);

MODULE_DESCRIPTION("Test of dcprof's cookie exports");
MODULE_LICENSE("GPL");
