/* SPDX-License-Identifier: GPL-2.0 */
/* The module's parameters and workqueues. main.c describes and owns them. */
#ifndef DCPROF_PARAMS_H
#define DCPROF_PARAMS_H

#include <linux/bits.h>
#include <linux/workqueue.h>

/*
 * Bits of the parameter "debug". They force rare paths, so that tests can reach them.
 * Only a module that is built with -DDCPROF_DEBUG has it.
 */
#define DCPROF_DEBUG_BY_PAGE	BIT(0)	/* act as if the mmap lock were always busy */
#define DCPROF_DEBUG_STAGE	BIT(1)	/* leave every sample to the irq_work */
#define DCPROF_DEBUG_DELAY	BIT(2)	/* hold deferred samples back; unlock late after an NMI */
#define DCPROF_DEBUG_COMPARE	BIT(3)	/* resolve both ways, and warn if they differ */

#ifdef DCPROF_DEBUG
extern unsigned int dcprof_debug;
#define dcprof_debug_has(bits)	unlikely(READ_ONCE(dcprof_debug) & (bits))
#else
#define dcprof_debug_has(bits)	((bits) & 0)
#endif

extern unsigned int dcprof_idle_ms;
extern unsigned int dcprof_stall_ms;
extern unsigned int dcprof_rows_mb;

extern struct workqueue_struct *dcprof_cookie_wq;
extern struct workqueue_struct *dcprof_defer_wq;

#endif /* DCPROF_PARAMS_H */
