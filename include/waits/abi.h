/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * Waits, as the module and BPF tell of them. This is ABI.
 *
 * A thread that leaves its CPU is blocked until it is woken, and then waits for a CPU.
 * One that is preempted does only the latter. A wait is sampled when it has ended, in
 * the thread that waited. The thread that woke it gives a sample of its own.
 */
#ifndef DCPROF_WAITS_ABI_H
#define DCPROF_WAITS_ABI_H

#include "../dcprof.h"

/*
 * A flag of CONFIGURE. Samples of waits then have the event number nr_events, and those
 * of wakers the next. In both a struct dcprof_wait lies between the header and the frames.
 * The table of waiters can be mapped, read-only, as if it were the ring of CPU nr_cpus.
 * The periods of the first clock that counts in both modes vary, so that a thread's add up
 * to its time on a CPU.
 */
#define DCPROF_CONFIG_WAITS		(1U << 0)

#define DCPROF_WAIT_IO			(1U << 0)	/* it counted as iowait */
#define DCPROF_WAIT_UNINTERRUPTIBLE	(1U << 1)
#define DCPROF_WAIT_KERNEL_THREAD	(1U << 2)
#define DCPROF_WAIT_BY_INTERRUPT	(1U << 3)	/* no thread woke it */

/* For a thread that is in no system call, or in one of a 32-bit process. */
#define DCPROF_NO_SYSCALL		(-1)

/*
 * @blocked and @runnable are the nanoseconds that the sample stands for: the true ones,
 * unless waits came so fast that short ones had to be drawn by lot. A waker's sample has
 * only @since, @tid and @flags, and comes whenever the wait's @blocked is not 0.
 */
struct dcprof_wait {
	__u64 since;		/* when it left the CPU */
	__u64 woken;		/* when it became runnable */
	__u64 blocked;
	__u64 runnable;
	__u64 argument;		/* the first of @syscall */
	__u32 tid;		/* of the thread that waited */
	__s16 syscall;
	__s16 waker_syscall;
	__u32 flags;		/* DCPROF_WAIT_* */
	__u32 reserved;
};

/* The low bits of a waiter's @stamp. The others are the time at which that state began. */
enum dcprof_waiter_state {
	DCPROF_WAITER_RUNNING,
	DCPROF_WAITER_BLOCKED,
	DCPROF_WAITER_RUNNABLE,
	DCPROF_WAITER_STATES = 3	/* the mask */
};

struct dcprof_waiter {
	__u64 stamp;
	__u64 since;		/* while it is runnable, these two are as in struct dcprof_wait */
	__u64 blocked;
	__u32 pid;		/* in the reader's pid namespace */
	__u32 tid;
	__u16 flags;
	__s16 waker_syscall;
	__u32 to_draw;		/* the kernel's own */
	__u32 after_draw;
	__u32 reserved;
	__s64 unsampled;	/* the kernel's own, too */
};

#define DCPROF_WAITER_WAYS	8
#define DCPROF_WAITERS		65536

/*
 * The target's threads that have been on a CPU since the recording began. A place is in
 * use if its key is not 0. The kernel changes it while it is being read.
 */
struct dcprof_waiters {
	__u64 started;		/* when the recording did; 0 while it is stopped */
	__u64 refused;		/* not 0 if a thread has found no place */
	__u32 keys[DCPROF_WAITERS];
	struct dcprof_waiter waiters[DCPROF_WAITERS];
};

#endif /* DCPROF_WAITS_ABI_H */
