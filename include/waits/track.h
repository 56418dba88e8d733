/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * Following threads through the scheduler, and choosing which waits to sample. The module
 * and BPF share it. It is freestanding, and runs with interrupts off.
 *
 * A wait is timed at every switch, which is cheap, and its stack is walked only if it is
 * chosen. Those that last a stride or longer always are. A thread's shorter ones are laid
 * end to end, and in each stride one point is drawn by lot. A wait that has a point stands
 * for a stride. So no length of wait is favoured, and a thread's sum is off by about one
 * stride. Each CPU keeps its stride as short as its rate of samples allows.
 *
 * Running is timed at every switch too, and corrects the weights of the clock's samples.
 */
#ifndef DCPROF_WAITS_TRACK_H
#define DCPROF_WAITS_TRACK_H

#include "abi.h"

/* Atomically, if *@key is 0. */
#ifdef __bpf__
#define dcprof_waiter_take(key, value)	(!__sync_val_compare_and_swap(key, 0, value))
#else
#define dcprof_waiter_take(key, value)	(!cmpxchg(key, 0, value))
#endif

/* A CPU takes 16 to 64 samples of waits in 2^25 ns, or fewer if it can take all. */
#define DCPROF_PACE_SHIFT	25
#define DCPROF_PACE_MOST	64
#define DCPROF_PACE_LONGEST	34
/* The distances to a thread's next point are in such parts of a stride. */
#define DCPROF_STRIDE_BITS	24

struct dcprof_pace {
	__u64 since;
	__u64 random;
	__u32 samples;		/* since then */
	__u32 shift;		/* a stride is 1 << shift nanoseconds */
};

static __always_inline __u32 dcprof_pace_lot(struct dcprof_pace *pace)
{
	pace->random = pace->random * 6364136223846793005ULL + 1442695040888963407ULL;
	return pace->random >> (64 - DCPROF_STRIDE_BITS);
}

/* A stride that has to grow begins at 16 microseconds. */
static __always_inline void dcprof_pace_adjust(struct dcprof_pace *pace, __u64 now)
{
	const __u64 windows = (now - pace->since) >> DCPROF_PACE_SHIFT;

	if (!windows && pace->samples < DCPROF_PACE_MOST)
		return;
	if (!windows && pace->shift < DCPROF_PACE_LONGEST)
		pace->shift = pace->shift < 14 ? 14 : pace->shift + 1;
	else if (windows && pace->samples < windows * DCPROF_PACE_MOST / 4)
		pace->shift = pace->shift < 14 + windows ? 0 : pace->shift - windows;
	pace->since = now;
	pace->samples = 0;
}

/* What the time from @since to @now stands for, if it is to be sampled, and else 0. */
static __always_inline __u64 dcprof_wait_weigh(struct dcprof_waiter *waiter,
					       struct dcprof_pace *pace, __u64 since, __u64 now)
{
	__u64 weight = 0, parts;
	int points;

	/* Two CPUs' readings of the clock may differ a little. */
	if (now <= since)
		return 0;
	dcprof_pace_adjust(pace, now);
	if ((now - since) >> pace->shift) {
		pace->samples++;
		return now - since;
	}

	parts = (((now - since) << DCPROF_STRIDE_BITS) + (1ULL << pace->shift >> 1)) >> pace->shift;
	for (points = 0; points < 2 && parts > waiter->to_draw; points++) {
		const __u32 lot = dcprof_pace_lot(pace);

		parts -= waiter->to_draw;
		waiter->to_draw = waiter->after_draw + lot;
		waiter->after_draw = (1U << DCPROF_STRIDE_BITS) - lot;
		weight += 1ULL << pace->shift;
		pace->samples++;
	}
	waiter->to_draw -= parts;
	return weight;
}

static __always_inline __u64 dcprof_waiter_first_place(__u32 key)
{
	return key % (DCPROF_WAITERS / DCPROF_WAITER_WAYS) * DCPROF_WAITER_WAYS;
}

/* The place of the thread that the kernel numbers @key, or DCPROF_WAITERS. */
static __always_inline __u64 dcprof_waiter_find(const struct dcprof_waiters *table, __u32 key)
{
	const __u64 first = dcprof_waiter_first_place(key);
	int way;

	for (way = 0; way < DCPROF_WAITER_WAYS; way++)
		if (table->keys[first + way] == key)
			return first + way;
	return DCPROF_WAITERS;
}

/* The same for a thread that has none yet. The caller then calls dcprof_waiter_init(). */
static __always_inline __u64 dcprof_waiter_add(struct dcprof_waiters *table, __u32 key)
{
	const __u64 first = dcprof_waiter_first_place(key);
	int way;

	for (way = 0; way < DCPROF_WAITER_WAYS; way++) {
		__u32 *place = &table->keys[first + way];

		/* Two CPUs may add one thread: one wakes it as it leaves the other. */
		if ((!*place && dcprof_waiter_take(place, key)) || *place == key)
			return first + way;
	}
	table->refused = 1;
	return DCPROF_WAITERS;
}

static __always_inline __u64 dcprof_waiter_stamp(__u64 time, enum dcprof_waiter_state state)
{
	return (time & ~(__u64)DCPROF_WAITER_STATES) | state;
}

/* Whether it is left from an earlier thread of that number, whose exec gave it another. */
static __always_inline bool dcprof_waiter_is_stale(const struct dcprof_waiter *waiter, __u64 born)
{
	return (waiter->stamp | DCPROF_WAITER_STATES) < born;
}

/*
 * A thread that is seen for the first time has been in its @state since it or the recording
 * began, at @born or @table's start. Unless it was seen before, and found no place, or
 * it runs, and so may have just joined the target.
 */
static __always_inline void dcprof_waiter_init(struct dcprof_waiter *waiter,
					       const struct dcprof_waiters *table,
					       struct dcprof_pace *pace, __u64 born, __u64 now,
					       enum dcprof_waiter_state state)
{
	const __u64 since = table->refused || state == DCPROF_WAITER_RUNNING ? now :
			    born > table->started ? born : table->started;

	pace->random += now;
	waiter->stamp = dcprof_waiter_stamp(since, state);
	waiter->since = dcprof_waiter_stamp(since, DCPROF_WAITER_RUNNING);
	waiter->blocked = 0;
	waiter->flags = 0;
	waiter->unsampled = 0;
	waiter->to_draw = dcprof_pace_lot(pace);
	waiter->after_draw = (1U << DCPROF_STRIDE_BITS) - waiter->to_draw;
}

/*
 * What to add to the @period of a sample that the clock takes of the running thread. A timer
 * alone favours one of two threads that take turns, since it cannot interrupt their switches.
 * The correction is spread over some eight samples, so that none of them decides a share.
 */
static __always_inline __s64 dcprof_waiter_tick(struct dcprof_waiter *waiter, __u64 now,
						__s64 period)
{
	__s64 owed, extra;

	if ((waiter->stamp & DCPROF_WAITER_STATES) != DCPROF_WAITER_RUNNING)
		return 0;
	/* On average, it will run for half a period after its last sample. */
	owed = waiter->unsampled + (now - waiter->stamp) - period + (period >> 1);
	/* More is from a time in which the clock did not count. */
	owed = owed < -6 * period ? -6 * period : owed > 24 * period ? 24 * period : owed;
	extra = owed > -period && owed < period ? 0 : owed >> 3;
	waiter->unsampled = owed - extra - (period >> 1);
	waiter->stamp = dcprof_waiter_stamp(now, DCPROF_WAITER_RUNNING);
	return extra;
}

/* The thread leaves its CPU. @task_state is the scheduler's, or 0 if it is preempted. */
static __always_inline void dcprof_waiter_leave(struct dcprof_waiter *waiter, __u64 now,
						unsigned int task_state)
{
	if ((waiter->stamp & DCPROF_WAITER_STATES) == DCPROF_WAITER_RUNNING)
		waiter->unsampled += now - waiter->stamp;
	waiter->since = dcprof_waiter_stamp(now, DCPROF_WAITER_RUNNING);
	waiter->blocked = 0;
	waiter->flags = task_state & 2 ? DCPROF_WAIT_UNINTERRUPTIBLE : 0;
	waiter->stamp = waiter->since | (task_state ? DCPROF_WAITER_BLOCKED :
						      DCPROF_WAITER_RUNNABLE);
}

/* The thread is being woken. Returns whether to sample the waker, and then fills in @wait. */
static __always_inline bool dcprof_waiter_wake(struct dcprof_waiter *waiter,
					       struct dcprof_pace *pace, __u64 now,
					       struct dcprof_wait *wait)
{
	const __u64 stamp = waiter->stamp;

	if ((stamp & DCPROF_WAITER_STATES) != DCPROF_WAITER_BLOCKED)
		return false;
	waiter->since = dcprof_waiter_stamp(stamp, DCPROF_WAITER_RUNNING);
	waiter->blocked = dcprof_wait_weigh(waiter, pace, waiter->since, now);
	waiter->stamp = dcprof_waiter_stamp(now, DCPROF_WAITER_RUNNABLE);
	if (!waiter->blocked)
		return false;
	*wait = (struct dcprof_wait) { .since = waiter->since, .tid = waiter->tid };
	return true;
}

/* After that: it is an interrupt, or else a task that is in @syscall. */
static __always_inline void dcprof_waiter_note_waker(struct dcprof_waiter *waiter, bool is_task,
						     int syscall, struct dcprof_wait *wait)
{
	wait->flags = is_task ? 0 : DCPROF_WAIT_BY_INTERRUPT;
	waiter->flags |= wait->flags;
	waiter->waker_syscall = is_task ? syscall : DCPROF_NO_SYSCALL;
}

/*
 * The thread gets a CPU. Returns whether to sample it, and then fills in @wait, but for what
 * the task itself tells. One that still counts as blocked was woken on its way out.
 */
static __always_inline bool dcprof_waiter_return(struct dcprof_waiter *waiter,
						 struct dcprof_pace *pace, __u64 now,
						 struct dcprof_wait *wait)
{
	const __u64 woken = dcprof_waiter_stamp(waiter->stamp, DCPROF_WAITER_RUNNING);
	__u64 runnable;

	/* Its way out was missed, or it has the number of a thread whose end was. */
	if (woken == waiter->stamp)
		return false;
	runnable = dcprof_wait_weigh(waiter, pace, woken, now);
	waiter->stamp = dcprof_waiter_stamp(now, DCPROF_WAITER_RUNNING);
	if (!runnable && !waiter->blocked)
		return false;
	*wait = (struct dcprof_wait) {
		.since = waiter->since,
		.woken = woken,
		.blocked = waiter->blocked,
		.runnable = runnable,
		.tid = waiter->tid,
		.waker_syscall = waiter->waker_syscall,
		.flags = waiter->flags,
	};
	return true;
}

#endif /* DCPROF_WAITS_TRACK_H */
