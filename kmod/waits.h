/* SPDX-License-Identifier: GPL-2.0 */
/* Sampling waits. */
#ifndef DCPROF_WAITS_H
#define DCPROF_WAITS_H

#include "recording.h"

/* These four may sleep, and do nothing for a recording without waits. */
int dcprof_waits_init(struct dcprof_recording *recording);
void dcprof_waits_destroy(struct dcprof_recording *recording);
/* Once the counters run, and before they stop. */
int dcprof_waits_start(struct dcprof_recording *recording);
void dcprof_waits_stop(struct dcprof_recording *recording);

/* For the timer's interrupt: dcprof_waiter_tick() of the current task. */
s64 dcprof_waits_tick(struct dcprof_cpu *cpu, u64 now, u64 period);

#endif /* DCPROF_WAITS_H */
