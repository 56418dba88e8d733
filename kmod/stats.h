/* SPDX-License-Identifier: GPL-2.0 */
/* One CPU's counts. struct dcprof_stats says what each means. */
#ifndef DCPROF_STATS_H
#define DCPROF_STATS_H

#include <asm/local64.h>

#include <dcprof.h>

struct dcprof_recording;

/* Changed only on their own CPU. NMIs change some, hence local64_t. */
struct dcprof_counts {
	local64_t taken;
	local64_t kept;
	local64_t lost[DCPROF_NR_LOST];
	local64_t unresolved[DCPROF_NR_UNRESOLVED];
	local64_t filtered;
	local64_t throttles;
	local64_t by_page;
	local64_t deferred;
	local64_t stack_copies;
	local64_t stacks_trimmed;
	local64_t counters_absent;
	local64_t counters_failed;
	local64_t nmis;
	local64_t staged;
	u64 longest_ns;
};

void dcprof_stats_count_details(struct dcprof_counts *counts, struct dcprof_sample *sample);
void dcprof_stats_sum(struct dcprof_recording *recording, struct dcprof_stats *stats);

#endif /* DCPROF_STATS_H */
