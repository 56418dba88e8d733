// SPDX-License-Identifier: GPL-2.0
/*
 * dcprof: a sampling profiler that names user addresses by (cookie, file offset).
 * This file has the parameters, and the order of set-up and teardown.
 */
#include <linux/module.h>

#include "cookies.h"
#include "counters.h"
#include "device.h"
#include "nmi_lock.h"
#include "params.h"
#include "pins.h"
#include "target.h"
#include "watch.h"

unsigned int dcprof_idle_ms __read_mostly = 2000;
module_param_named(idle_ms, dcprof_idle_ms, uint, 0644);
MODULE_PARM_DESC(idle_ms, "Drop an acknowledged pin after this long without a sample");

unsigned int dcprof_stall_ms __read_mostly = 30000;
module_param_named(stall_ms, dcprof_stall_ms, uint, 0644);
MODULE_PARM_DESC(stall_ms, "Drop an unacknowledged pin after this long without a sample");

unsigned int dcprof_rows_mb __read_mostly = 256;
module_param_named(rows_mb, dcprof_rows_mb, uint, 0644);
MODULE_PARM_DESC(rows_mb, "MiB of unwind rows that each reader may upload");

#ifdef DCPROF_DEBUG
unsigned int dcprof_debug __read_mostly;
module_param_named(debug, dcprof_debug, uint, 0644);
MODULE_PARM_DESC(debug, "For tests: 1 no mmap lock, 2 stage all, 4 slow worker, 8 compare tiers");
#endif

struct workqueue_struct *dcprof_cookie_wq;
struct workqueue_struct *dcprof_defer_wq;

static int __init dcprof_init(void)
{
	int err = -ENOMEM;

	dcprof_nmi_lock_init();
	dcprof_pins_init();
	dcprof_cookie_wq = alloc_workqueue("dcprof_cookie", WQ_UNBOUND, 0);
	if (!dcprof_cookie_wq)
		goto err_cookie_wq;

	/* Its work keeps processes' memory alive, so it should not have to wait. */
	dcprof_defer_wq = alloc_workqueue("dcprof_defer", WQ_UNBOUND | WQ_HIGHPRI, 0);
	if (!dcprof_defer_wq)
		goto err_defer_wq;

	err = dcprof_watches_init();
	if (err)
		goto err_watches;

	err = dcprof_targets_init();
	if (err)
		goto err_targets;

	err = dcprof_counters_init();
	if (err)
		goto err_counters;

	err = dcprof_device_init();
	if (err)
		goto err_device;
	return 0;

err_device:
	dcprof_counters_exit();
err_counters:
	dcprof_targets_exit();
err_targets:
	dcprof_watches_exit();
err_watches:
	destroy_workqueue(dcprof_defer_wq);
err_defer_wq:
	destroy_workqueue(dcprof_cookie_wq);
err_cookie_wq:
	return err;
}

/* Every reader holds the module, and the last to leave has emptied the table. */
static void __exit dcprof_exit(void)
{
	dcprof_device_exit();
	dcprof_counters_exit();
	dcprof_targets_exit();
	dcprof_pins_exit();
	dcprof_cookies_exit();
	dcprof_watches_exit();
	destroy_workqueue(dcprof_defer_wq);
	destroy_workqueue(dcprof_cookie_wq);
}

module_init(dcprof_init);
module_exit(dcprof_exit);

MODULE_DESCRIPTION("Sampling profiler with file cookies");
MODULE_LICENSE("GPL");
