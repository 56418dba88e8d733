/* SPDX-License-Identifier: GPL-2.0 */
/* The overflow handler. */
#ifndef DCPROF_CAPTURE_H
#define DCPROF_CAPTURE_H

#include <linux/perf_event.h>

#include "recording.h"

void dcprof_capture(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs);

#endif /* DCPROF_CAPTURE_H */
