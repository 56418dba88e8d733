// SPDX-License-Identifier: GPL-2.0
/* Counting what was unusual about samples, and adding up the CPUs' counts. */
#include "recording.h"
#include "sample.h"

/* For a kept sample that may have unresolved frames or a stack copy. Interrupts are off. */
void dcprof_stats_count_details(struct dcprof_counts *counts, struct dcprof_sample *sample)
{
	const struct dcprof_frame *frames = dcprof_sample_frames(sample);
	unsigned int i;

	for (i = 0; i < sample->nr_user; i++)
		if (DCPROF_PLACE_KIND(frames[i].place) == DCPROF_FRAME_UNRESOLVED)
			local64_inc(&counts->unresolved[DCPROF_PLACE_OFFSET(frames[i].place)]);

	if (sample->flags & DCPROF_SAMPLE_STACK) {
		local64_inc(&counts->stack_copies);
		if (dcprof_sample_stack(sample)->flags & DCPROF_STACK_TRIMMED)
			local64_inc(&counts->stacks_trimmed);
	}
}

/* Any context. The sums are exact once the recording has stopped. */
void dcprof_stats_sum(struct dcprof_recording *recording, struct dcprof_stats *stats)
{
	unsigned int cpu, i;

	BUILD_BUG_ON(ARRAY_SIZE(stats->lost) < DCPROF_NR_LOST);
	BUILD_BUG_ON(ARRAY_SIZE(stats->unresolved) < DCPROF_NR_UNRESOLVED);

	for_each_possible_cpu(cpu) {
		struct dcprof_counts *counts = &per_cpu_ptr(recording->cpus, cpu)->counts;

		stats->taken += local64_read(&counts->taken);
		stats->kept += local64_read(&counts->kept);
		for (i = 0; i < DCPROF_NR_LOST; i++)
			stats->lost[i] += local64_read(&counts->lost[i]);
		for (i = 0; i < DCPROF_NR_UNRESOLVED; i++)
			stats->unresolved[i] += local64_read(&counts->unresolved[i]);
		stats->filtered += local64_read(&counts->filtered);
		stats->throttles += local64_read(&counts->throttles);
		stats->by_page += local64_read(&counts->by_page);
		stats->deferred += local64_read(&counts->deferred);
		stats->stack_copies += local64_read(&counts->stack_copies);
		stats->stacks_trimmed += local64_read(&counts->stacks_trimmed);
		stats->counters_absent += local64_read(&counts->counters_absent);
		stats->counters_failed += local64_read(&counts->counters_failed);
		stats->nmis += local64_read(&counts->nmis);
		stats->staged += local64_read(&counts->staged);
		stats->longest_ns = max(stats->longest_ns, READ_ONCE(counts->longest_ns));
	}
}
