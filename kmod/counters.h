/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel counters that drive a recording. All of these may sleep. */
#ifndef DCPROF_COUNTERS_H
#define DCPROF_COUNTERS_H

#include "recording.h"

int dcprof_event_check(const struct dcprof_event *event);
int dcprof_counters_start(struct dcprof_recording *recording, struct dcprof_start *start);
void dcprof_counters_stop(struct dcprof_recording *recording);

int dcprof_counters_init(void);
void dcprof_counters_exit(void);

#endif /* DCPROF_COUNTERS_H */
