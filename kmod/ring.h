/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One CPU's ring.
 *
 * It is written only on its own CPU, with interrupts off, and an NMI keeps out while
 * another is at it (see finish.h). So there is no lock. A record is built in place:
 *
 *	module				reader
 *	load-acquire tail	(A)	load-acquire head	(C)
 *	write the record		read records
 *	store-release head	(B)	store-release tail	(D)
 *
 * B pairs with C, so the reader sees whole records. D pairs with A, so nothing is
 * overwritten while it is being read.
 *
 * Spare room for the largest record follows the ring, and a record that crosses
 * the end runs on into it. The bytes it stands for, at the ring's start, go unused.
 *
 * The reader can write only the control block. The true head is kept here, and a
 * senseless tail makes the ring look full.
 */
#ifndef DCPROF_RING_H
#define DCPROF_RING_H

#include <linux/irq_work.h>
#include <linux/wait.h>

#include <dcprof.h>

struct dcprof_ring {
	void *data;		/* NULL until it is needed */
	struct dcprof_ring_control *control;
	u32 head;
	u32 size;
	u32 watermark;
	bool armed;		/* the reader has polled since the last wake-up */
	u32 full_at;		/* the head when a record last did not fit */
	struct irq_work wake_work;
	wait_queue_head_t *wait;
};

static inline u32 dcprof_ring_unread(const struct dcprof_ring *ring)
{
	/* (A) */
	return READ_ONCE(ring->head) - smp_load_acquire(&ring->control->tail);
}

/* How many bytes may be written at dcprof_ring_next(). Interrupts are off. */
static inline u32 dcprof_ring_room(const struct dcprof_ring *ring)
{
	return ring->size - min(dcprof_ring_unread(ring), ring->size);
}

static inline void *dcprof_ring_next(const struct dcprof_ring *ring)
{
	return ring->data + (ring->head & (ring->size - 1));
}

/* A race with poll costs nothing but the wait for the next sample. */
static inline void dcprof_ring_wake(struct dcprof_ring *ring)
{
	if (READ_ONCE(ring->armed)) {
		WRITE_ONCE(ring->armed, false);
		irq_work_queue(&ring->wake_work);
	}
}

/* Publish @bytes of the @room that there was. Interrupts have stayed off. */
static inline void dcprof_ring_commit(struct dcprof_ring *ring, u32 bytes, u32 room)
{
	const u32 head = ring->head + bytes;

	WRITE_ONCE(ring->head, head);
	/* (B) */
	smp_store_release(&ring->control->head, head);

	if (unlikely(ring->size - room + bytes >= ring->watermark))
		dcprof_ring_wake(ring);
}

void dcprof_ring_init(struct dcprof_ring *ring, struct dcprof_ring_control *control,
		      const struct dcprof_config *config, wait_queue_head_t *wait);
int dcprof_ring_populate(struct dcprof_ring *ring, size_t map_bytes);
void dcprof_ring_destroy(struct dcprof_ring *ring);
bool dcprof_ring_poll(struct dcprof_ring *ring);
void dcprof_ring_overflowed(struct dcprof_ring *ring);

#endif /* DCPROF_RING_H */
