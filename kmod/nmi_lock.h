/* SPDX-License-Identifier: GPL-2.0 */
/* Releasing the mmap read lock from an NMI. nmi_lock.c explains how. */
#ifndef DCPROF_NMI_LOCK_H
#define DCPROF_NMI_LOCK_H

#include <linux/irq_work.h>
#include <linux/mm_types.h>

/* One CPU's. */
struct dcprof_late_unlock {
	struct mm_struct *mm;	/* still locked; no NMI may take a lock until this is NULL */
	struct irq_work work;
};

void dcprof_late_unlock_init(struct dcprof_late_unlock *late);
void dcprof_unlock_in_nmi(struct dcprof_late_unlock *late, struct mm_struct *mm);
void dcprof_nmi_lock_init(void);

#endif /* DCPROF_NMI_LOCK_H */
