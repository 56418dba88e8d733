/* SPDX-License-Identifier: GPL-2.0 */
/* The pages behind user addresses. Interrupts are off, and unless said, it may be an NMI. */
#ifndef DCPROF_PAGES_H
#define DCPROF_PAGES_H

#include <linux/irq_work.h>
#include <linux/mm.h>
#include <linux/workqueue.h>

/* The most references that one sample may keep for a worker. */
#define DCPROF_MAX_HELD		16

/* One CPU's. */
struct dcprof_pages {
	unsigned int nr_taken;	/* references that have yet to be dropped or given away */

	/* Last references, which only a worker may drop. */
	struct page *orphans[2 * DCPROF_MAX_HELD];
	unsigned int orphans_head, orphans_tail;
	struct irq_work wake_worker;
	struct work_struct work;
};

/* The memory of a task that is not the current one, while its mappings are locked. */
struct dcprof_remote {
	struct dcprof_pages *pages;
	struct mm_struct *mm;
	struct page *page;	/* that was read last, or NULL */
	unsigned long address;	/* of that page */
};

struct page *dcprof_page_get(struct dcprof_pages *pages, struct mm_struct *mm,
			     unsigned long address);
void dcprof_page_drop(struct dcprof_pages *pages, struct page *page);
u64 dcprof_page_offset(struct page *page);

bool dcprof_remote_read(struct dcprof_remote *remote, unsigned long address, void *buffer,
			size_t bytes);
void dcprof_remote_close(struct dcprof_remote *remote);

/* These may sleep. */
void dcprof_pages_init(struct dcprof_pages *pages);
void dcprof_pages_destroy(struct dcprof_pages *pages);

#endif /* DCPROF_PAGES_H */
