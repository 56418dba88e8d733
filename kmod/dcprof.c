// SPDX-License-Identifier: GPL-2.0
/*
 * The module is one translation unit, as the scheduler is. A sample passes through
 * most of these files, so their small functions should inline into each other. And
 * the kernel's headers, which take most of the build's time, are parsed once.
 */

#include "compat/supported.h"

/* Else the refusal would be buried under other errors. */
#ifdef DCPROF_KERNEL_IS_SUPPORTED

/* From a counter's overflow to a record. */
#include "counters.c"
#include "capture.c"
#include "finish.c"
#include "stage.c"
#include "waits.c"
#include "target.c"
#include "task.c"
#include "resolve.c"
#include "nmi_lock.c"
#include "pages.c"
#include "defer.c"
#include "walk.c"
#include "stack.c"
#include "lists.c"
#include "budget.c"
#include "ring.c"
#include "stats.c"

/* The files that records refer to. */
#include "cookies.c"
#include "notices.c"
#include "pins.c"
#include "watch.c"
#include "readers.c"
#include "rows.c"

/* The interface. */
#include "recording.c"
#include "device.c"
#include "main.c"

#endif
