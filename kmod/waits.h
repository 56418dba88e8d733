/* SPDX-License-Identifier: GPL-2.0 */
/* Sampling waits. These may sleep, and do nothing for a recording without them. */
#ifndef DCPROF_WAITS_H
#define DCPROF_WAITS_H

#include "recording.h"

int dcprof_waits_init(struct dcprof_recording *recording);
void dcprof_waits_destroy(struct dcprof_recording *recording);
/* Once the counters run, and before they stop. */
int dcprof_waits_start(struct dcprof_recording *recording);
void dcprof_waits_stop(struct dcprof_recording *recording);

#endif /* DCPROF_WAITS_H */
