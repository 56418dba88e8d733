/* SPDX-License-Identifier: GPL-2.0 */
/* Samples that wait for the mmap lock. */
#ifndef DCPROF_DEFER_H
#define DCPROF_DEFER_H

#include "recording.h"

int dcprof_defer_init(struct dcprof_recording *recording);
void dcprof_defer_destroy(struct dcprof_recording *recording);
bool dcprof_defer(struct dcprof_cpu *cpu, const struct dcprof_sample *sample);

#endif /* DCPROF_DEFER_H */
