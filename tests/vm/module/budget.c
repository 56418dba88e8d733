// SPDX-License-Identifier: GPL-2.0-or-later
// However much sampling is asked for, the CPU gets other work done. These need --icount.
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>

#include "harness.h"

// Starts, and empties the first CPU's ring without copying until it has seen a whole stack and a
// cut one.
static void await_cut(long argument) {
    struct session* session = (struct session*)argument;
    struct dcprof_ring_control* control = &session->controls[0];
    bool whole = false, cut = false;

    session_start(session);
    while (!whole || !cut) {
        const __u32 tail = control->tail;
        const struct dcprof_sample* sample =
            (const void*)(session->rings[0] + (tail & (session->config.ring_bytes - 1)));

        if (tail != __atomic_load_n(&control->head, __ATOMIC_ACQUIRE)) {
            whole |= sample->nr_user > 1000;
            cut |= sample->end == DCPROF_END_TIME;
            session->nr_discarded++;
            __atomic_store_n(&control->tail, tail + sample->record.size, __ATOMIC_RELEASE);
        }
    }
    COMPARE(ioctl(session->fd, DCPROF_IOC_STOP, NULL), ==, 0);
}

// Deep walks at the highest rate would take all of the CPU's time.
CASE(walks_leave_time) {
    struct session* session = session_open(DCPROF_CALL_GRAPH_FP);

    run_on_cpu(0);
    session->events[0].flags = DCPROF_EVENT_USER;
    session->events[0].period = 10000;
    session->config.ring_bytes = 128 << 20;
    session_configure(session);
    recurse(2000, await_cut, (long)session);
    session_stop(session);
}

static long long milliseconds_now(void) {
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

// How much work gets done in this time. Meanwhile the ring is kept from filling.
static long work_for(struct session* session, int milliseconds) {
    struct dcprof_ring_control* control = &session->controls[0];
    const long long end = milliseconds_now() + milliseconds;
    long done = 0;

    for (; milliseconds_now() < end; done++) {
        for (volatile int i = 0; i < 5000; i++) {
            control->tail = __atomic_load_n(&control->head, __ATOMIC_ACQUIRE);
        }
    }
    return done;
}

// What the kernel's timer costs by itself: an event without a ring has nothing to record.
static long work_beside_bare_timer(struct session* session) {
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof attr,
                                   .config = PERF_COUNT_SW_CPU_CLOCK,
                                   .sample_period = session->events[0].period};
    const int event = (int)syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0);

    COMPARE(event, >=, 0);
    const long done = 10 * work_for(session, 100);
    close(event);
    return done;
}

static void compare_work(long argument) {
    struct session* session = (struct session*)argument;
    const long unsampled = 100 * work_for(session, 10);

    const long bare = 100 * work_beside_bare_timer(session) / unsampled;

    session_start(session);
    work_for(session, 700);  // The module spends what time it had in hand.
    const long percent = 100 * work_for(session, 1000) / unsampled;
    COMPARE(ioctl(session->fd, DCPROF_IOC_STOP, NULL), ==, 0);
    printf("period %llu: %ld%% of the CPU is left, and %ld%% by the timer alone\n",
           session->events[0].period, percent, bare);
    COMPARE(percent, >=, 10);
}

// The interrupts themselves take time too, which shortening the walks does not win back.
CASE(a_tenth_is_left) {
    struct session* session = session_open(DCPROF_CALL_GRAPH_FP);

    run_on_cpu(0);
    // Else the kernel's own threads would have their share of what is left.
    COMPARE(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}), ==, 0);
    session->config.ring_bytes = 8 << 20;
    session_configure(session);
    recurse(2000, compare_work, (long)session);
}
