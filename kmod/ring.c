// SPDX-License-Identifier: GPL-2.0
/* A ring's memory and wake-ups. ring.h has the protocol. */
#include <linux/vmalloc.h>

#include "ring.h"

/* On PREEMPT_RT this runs in a thread, as a wait queue's lock requires. */
static void wake_reader(struct irq_work *work)
{
	wake_up_interruptible(container_of(work, struct dcprof_ring, wake_work)->wait);
}

void dcprof_ring_init(struct dcprof_ring *ring, struct dcprof_ring_control *control,
		      const struct dcprof_config *config, wait_queue_head_t *wait)
{
	ring->control = control;
	ring->size = config->ring_bytes;
	ring->watermark = config->watermark ?: config->ring_bytes / 2;
	ring->wait = wait;
	init_irq_work(&ring->wake_work, wake_reader);
}

/* Give the ring its memory, unless it has it. May sleep, and race with itself. */
int dcprof_ring_populate(struct dcprof_ring *ring, size_t map_bytes)
{
	void *data;

	if (READ_ONCE(ring->data))
		return 0;
	data = vmalloc_user(map_bytes);
	if (!data)
		return -ENOMEM;
	if (cmpxchg(&ring->data, NULL, data))
		vfree(data);
	return 0;
}

/* Nothing writes to it any more. May sleep. */
void dcprof_ring_destroy(struct dcprof_ring *ring)
{
	irq_work_sync(&ring->wake_work);
	vfree(ring->data);
}

/* Whether the ring has reached its watermark; it wakes the reader when it next does. */
bool dcprof_ring_poll(struct dcprof_ring *ring)
{
	const u32 unread = dcprof_ring_unread(ring);

	if (!READ_ONCE(ring->armed))
		WRITE_ONCE(ring->armed, true);
	return unread >= ring->watermark ||
	       (unread && READ_ONCE(ring->full_at) == READ_ONCE(ring->head));
}

/* A record did not fit, which can happen below a high watermark too. Interrupts are off. */
void dcprof_ring_overflowed(struct dcprof_ring *ring)
{
	WRITE_ONCE(ring->full_at, ring->head);
	dcprof_ring_wake(ring);
}
