/* SPDX-License-Identifier: GPL-2.0 */
/* A recording: one reader's configuration, and its state on every CPU. */
#ifndef DCPROF_RECORDING_H
#define DCPROF_RECORDING_H

#include <linux/percpu.h>

#include <waits/track.h>

#include "arch.h"
#include "budget.h"
#include "readers.h"
#include "resolve.h"
#include "ring.h"
#include "stats.h"
#include "target.h"
#include "task.h"

#define DCPROF_MAX_EVENTS	16
#define DCPROF_MAX_FREQUENCY	100000
#define DCPROF_MAX_RING_BYTES	SZ_256M
#define DCPROF_NR_STAGED	8

struct dcprof_deferred;
struct dcprof_lists;
struct perf_event;
struct pmu;

/* One event on one CPU: the overflow handler's context. */
struct dcprof_counter {
	struct dcprof_cpu *cpu;
	struct perf_event *event;
	u16 index;
	bool is_timer;
	bool is_wall_clock;	/* its periods and the waits add up to a thread's life */
	u64 own_ns_seen;
};

/* What an overflow leaves for the irq_work. */
struct dcprof_staged {
	struct dcprof_sample sample;
	/* What follows the header in the record: perhaps a wait, and the kernel chain. */
	u64 rest[sizeof(struct dcprof_wait) / sizeof(u64) + DCPROF_MAX_KERNEL_FRAMES];
	struct task_struct *task;	/* held; on PREEMPT_RT only compared */
	struct mm_struct *mm;		/* held, or NULL */
	u64 start_time;
	u64 exec_id;
	unsigned long switches;
	bool has_regs;
	bool without_user;
	struct pt_regs regs;		/* of user mode */
};

/* waits.c */
struct dcprof_cpu_waits {
	struct dcprof_counter counters[2];	/* of waits and of wakers; they count nothing */
	struct dcprof_pace pace;
	/* The wait of the task that is being switched to, and where that was in user mode. */
	struct irq_work work;
	struct dcprof_wait due;
	struct task_struct *task;		/* only compared */
	unsigned long pc, sp;
};

/* Only its own CPU uses this, with interrupts off, unless a member says otherwise. */
struct dcprof_cpu {
	struct dcprof_recording *recording;
	u32 number;
	bool producing;		/* see dcprof_producer_enter() */
	bool is_counting;	/* it is online and has a ring, and the recording runs */
	struct dcprof_ring ring;
	struct dcprof_counts counts;
	struct dcprof_task_cache task;
	struct dcprof_resolver resolver;
	struct dcprof_budget budget;
	u64 *stack_pointers;	/* where the walk is to note them, or NULL */
	u32 list_work;		/* a running total of the walks of lists, in native frames */

	/* See own_time.h. */
	struct pmu *pmu;	/* of the counters that are no timers */
	u64 own_ns;

	/* A queue from the overflow handler to irq_work. */
	struct irq_work staged_work;
	unsigned int staged_head, staged_tail;
	bool staging;
	struct dcprof_staged staged[DCPROF_NR_STAGED];

	struct dcprof_counter counters[DCPROF_MAX_EVENTS];
	struct dcprof_cpu_waits waits;
	struct dcprof_recent_rows recent_rows;
};

struct dcprof_recording {
	/* Constant once the recording exists. */
	struct dcprof_config config;
	struct dcprof_event events[DCPROF_MAX_EVENTS];
	struct dcprof_reader *reader;
	struct dcprof_target target;
	struct pid_namespace *ns;	/* the reader's */
	u32 min_room;		/* for a sample with its kernel chain and one user frame */
	u32 max_record;
	struct dcprof_cpu __percpu *cpus;
	struct dcprof_ring_control *control;
	struct dcprof_waiters *waiters;		/* NULL without waits */

	struct dcprof_lists *lists;		/* lists.c; NULL until the first is bound */
	struct dcprof_deferred *deferred;	/* defer.c */
	unsigned long deferred_busy;

	/* counters.c, under the device's mutex and the hotplug lock. */
	bool running;
	struct hlist_node hotplug;
	struct dcprof_event_start {
		bool started;	/* on some CPU */
		int error;
		u32 cpu;
	} starts[DCPROF_MAX_EVENTS];
};

struct dcprof_recording *dcprof_recording_create(struct dcprof_reader *reader,
						 struct dcprof_config *config);
void dcprof_recording_destroy(struct dcprof_recording *recording);
int dcprof_recording_mmap(struct dcprof_recording *recording, struct vm_area_struct *vma);
bool dcprof_recording_poll(struct dcprof_recording *recording);

#endif /* DCPROF_RECORDING_H */
