/* SPDX-License-Identifier: GPL-2.0 */
/* The module's parameters and workqueues. main.c describes and owns them. */
#ifndef DCPROF_PARAMS_H
#define DCPROF_PARAMS_H

#include <linux/bits.h>
#include <linux/workqueue.h>

/* Bits of dcprof_debug. They force rare paths, so that tests can reach them. */
#define DCPROF_DEBUG_BY_PAGE	BIT(0)	/* act as if the mmap lock were always busy */
#define DCPROF_DEBUG_STAGE	BIT(1)	/* treat every interrupt as an NMI */
#define DCPROF_DEBUG_DELAY	BIT(2)	/* hold deferred samples back */
#define DCPROF_DEBUG_COMPARE	BIT(3)	/* resolve both ways, and warn if they differ */

extern unsigned int dcprof_debug;
extern unsigned int dcprof_idle_ms;
extern unsigned int dcprof_stall_ms;
extern unsigned int dcprof_rows_mb;

extern struct workqueue_struct *dcprof_cookie_wq;
extern struct workqueue_struct *dcprof_defer_wq;

#endif /* DCPROF_PARAMS_H */
