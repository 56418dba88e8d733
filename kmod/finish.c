// SPDX-License-Identifier: GPL-2.0
/* The rarer ends of a sample. The context is that of finish.h, and may be an NMI. */
#include "defer.h"
#include "finish.h"

noinline void dcprof_lose_to_full_ring(struct dcprof_cpu *cpu)
{
	local64_inc(&cpu->counts.lost[DCPROF_LOST_RING_FULL]);
	dcprof_ring_overflowed(&cpu->ring);
}

/* For a sample that did not fit, or has unresolved frames or a stack copy. */
noinline void dcprof_finish_unusual(struct dcprof_cpu *cpu, struct dcprof_sample *sample, u32 room,
				    bool fits)
{
	if (!cpu->resolver.locked)
		local64_inc(&cpu->counts.by_page);

	/* An NMI holds no pages. */
	sample->record.size = dcprof_sample_size(sample);
	if (fits && cpu->resolver.nr_held && dcprof_defer(cpu, sample))
		return;
	dcprof_resolve_drop_held(&cpu->resolver);

	if (fits) {
		dcprof_stats_count_details(&cpu->counts, sample);
		dcprof_keep(cpu, sample, room);
	} else {
		dcprof_lose_to_full_ring(cpu);
	}
}
