// SPDX-License-Identifier: GPL-2.0
/*
 * An NMI may try for the mmap read lock, but may not call up_read(): that wakes
 * whoever has come to wait, and the interrupted code may hold the scheduler's locks.
 *
 * A semaphore's count is its number of readers, above a few flags. While no flag is
 * set there is nobody to wake, and unlocking is one subtraction. The NMI makes that
 * with a compare-and-exchange, and leaves every other case to an irq_work.
 *
 * lockdep does not see what an NMI locks. PREEMPT_RT never takes the lock in one.
 */
#include <linux/sched/mm.h>

#include "nmi_lock.h"
#include "params.h"

#ifndef CONFIG_PREEMPT_RT

/* What a reader adds to the count; 0 if this kernel's semaphores work in another way. */
static long reader_unit __ro_after_init;

static bool unlock_if_nobody_waits(struct rw_semaphore *semaphore)
{
	long count = atomic_long_read(&semaphore->count);

	while (reader_unit && count > 0 && !(count & (reader_unit - 1)))
		if (atomic_long_try_cmpxchg_release(&semaphore->count, &count, count - reader_unit))
			return true;
	return false;
}

void __init dcprof_nmi_lock_init(void)
{
	static DECLARE_RWSEM(specimen);
	const long unlocked = atomic_long_read(&specimen.count);
	long read_locked, write_locked;

	down_read(&specimen);
	read_locked = atomic_long_read(&specimen.count);
	up_read(&specimen);
	down_write(&specimen);
	write_locked = atomic_long_read(&specimen.count);
	up_write(&specimen);

	if (!unlocked && write_locked > 0 && write_locked < read_locked &&
	    is_power_of_2(read_locked))
		reader_unit = read_locked;
}

#else

static bool unlock_if_nobody_waits(struct rw_semaphore *semaphore)
{
	return false;
}

void __init dcprof_nmi_lock_init(void)
{
}

#endif

/* Hard interrupt context. */
static void unlock_late(struct irq_work *work)
{
	struct dcprof_late_unlock *late = container_of(work, struct dcprof_late_unlock, work);
	struct mm_struct *mm = xchg(&late->mm, NULL);

	up_read_non_owner(&mm->mmap_lock);
	mmput_async(mm);
}

void dcprof_late_unlock_init(struct dcprof_late_unlock *late)
{
	late->work = IRQ_WORK_INIT_HARD(unlock_late);
}

/* @mm is the current task's, and this NMI has locked it. */
void dcprof_unlock_in_nmi(struct dcprof_late_unlock *late, struct mm_struct *mm)
{
	if (likely(!dcprof_debug_has(DCPROF_DEBUG_DELAY) && unlock_if_nobody_waits(&mm->mmap_lock)))
		return;
	mmget(mm);
	WRITE_ONCE(late->mm, mm);
	irq_work_queue(&late->work);
}
