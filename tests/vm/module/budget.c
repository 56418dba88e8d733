// SPDX-License-Identifier: GPL-2.0-or-later
// However much sampling is asked for, the CPU gets other work done. These need --icount.
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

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

// The most work that one interrupt can be given: the largest stack copy, with words that point into
// many mappings, and into a new one after `spread` words.
static long spread;

static void spin_below_pointers(long argument) {
    enum { MAPPINGS = 2000, WORDS = 30 << 10 };
    struct session* session = (struct session*)argument;
    const char* loop = map_code(open("loop", O_RDONLY), NULL);
    char* area = mmap(NULL, 1L * MAPPINGS * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char* volatile words[WORDS];

    for (long i = 0; i < MAPPINGS; i += 2) {
        COMPARE(mprotect(area + i * PAGE, PAGE, PROT_READ | PROT_EXEC), ==, 0);
    }
    // The words that take no lookup come first, so that the search has the most to do.
    for (long i = 0; i < WORDS; i++) {
        words[i] =
            i < WORDS - 9000 ? (char*)words : area + 8 + PAGE * ((i / spread + i % 8) % MAPPINGS);
    }
    session_start(session);
    while (stats_of(session->fd).kept < 20) {
        ((void (*)(long))loop)(1000000);
    }
    session_stop(session);
    EXPECT(words[0]);
}

static void spin_for_samples(long argument) {
    struct session* session = (struct session*)argument;

    session_start(session);
    while (stats_of(session->fd).kept < 20) {
    }
    session_stop(session);
}

CASE(longest_interrupt) {
    const long spreads[] = {0, 1, 32, 1 << 20};

    close(create_code("loop", LOOP, 0));
    for (int i = 0; i < 4; i++) {
        spread = spreads[i];
        const bool copies = spread != 0;
        struct session* session =
            session_open(copies ? DCPROF_CALL_GRAPH_ROWS : DCPROF_CALL_GRAPH_FP);

        session->events[0].period = 10000000;
        session->config.stack_bytes = 240 << 10;
        session_configure(session);
        recurse(copies ? 1 : 3000, copies ? spin_below_pointers : spin_for_samples, (long)session);
        printf("%s: %llu instructions\n", copies ? "the largest copy" : "the deepest walk",
               session->stats.longest_ns);
        COMPARE(session->stats.stack_copies > 0, ==, copies);
        COMPARE(session->stats.longest_ns, >, 20000);
        COMPARE(session->stats.longest_ns, <, copies ? 1100000 : 150000);
        session_close(session);
    }
}

// How much work gets done in this time. Meanwhile the ring is kept from filling.
static long work_for(struct session* session, int milliseconds) {
    struct dcprof_ring_control* control = &session->controls[0];
    const long long end = now() + milliseconds * 1000000LL;
    long done = 0;

    for (; now() < end; done++) {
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
