// SPDX-License-Identifier: GPL-2.0-or-later
// Cases for the device itself: rights, arguments, rings and polling.
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <time.h>

#include "harness.h"

static void expect_no_rights(const struct session* session, __u64 cookie) {
    struct pollfd wanted = {.fd = session->fd, .events = POLLIN};
    char buffer[256];

    FAILS_WITH(dcprof_lookup_dcookie(session->fd, cookie, buffer, sizeof(buffer)), EPERM);
    for (unsigned number = 0; number <= _IOC_NR(DCPROF_IOC_ROWS_RELEASE); number++) {
        FAILS_WITH(cookie_op(session->fd, DCPROF_IOC(number), cookie), EPERM);
    }
    FAILS_WITH(read(session->fd, buffer, sizeof(buffer)), EPERM);
    FAILS_WITH(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, session->fd, 0), EPERM);
    COMPARE(poll(&wanted, 1, 0), ==, 1);
    COMPARE(wanted.revents, ==, POLLERR);
    COMPARE(open(DCPROF_DEVICE, O_RDWR), ==, -1);
    // The rings are not inherited.
    FAILS_WITH(msync((void*)session->rings[0], PAGE, MS_ASYNC), ENOMEM);
}

CASE(rights) {
    struct session* session = session_begin(DCPROF_CALL_GRAPH_NONE);
    const __u64 cookie = sample_code(session, create_code("code", LOOP, 0), 0);

    for (int in_namespace = 0; in_namespace <= 1; in_namespace++) {
        const pid_t child = fork();
        if (child == 0) {
            COMPARE(in_namespace ? unshare(CLONE_NEWUSER) : setuid(65534), ==, 0);
            expect_no_rights(session, cookie);
            _exit(0);
        }
        await_child(child);
    }
}

CASE(argument_sizes) {
    const int fd = open(DCPROF_DEVICE, O_RDWR);
    __u32 oldest[3] = {8, 0, 77};
    struct {
        struct dcprof_stats stats;
        __u64 future;
    } longer = {.stats.size = sizeof(longer)};

    COMPARE(ioctl(fd, DCPROF_IOC_INFO, oldest), ==, 0);
    COMPARE(oldest[1], ==, DCPROF_ABI_VERSION);
    COMPARE(oldest[2], ==, 77);

    COMPARE(ioctl(fd, DCPROF_IOC_STATS, &longer), ==, 0);
    longer.future = 1;
    FAILS_WITH(ioctl(fd, DCPROF_IOC_STATS, &longer), E2BIG);
    longer.stats.size = offsetof(struct dcprof_stats, staged);
    longer.stats.staged = 77;
    COMPARE(ioctl(fd, DCPROF_IOC_STATS, &longer), ==, 0);
    COMPARE(longer.stats.staged, ==, 77);
    longer.stats.size = 16;
    FAILS_WITH(ioctl(fd, DCPROF_IOC_STATS, &longer), EINVAL);
    longer.stats = (struct dcprof_stats){.size = sizeof(longer.stats), .flags = 1};
    FAILS_WITH(ioctl(fd, DCPROF_IOC_STATS, &longer), EINVAL);
    FAILS_WITH(ioctl(fd, DCPROF_IOC_STATS, NULL), EFAULT);
    FAILS_WITH(ioctl(fd, DCPROF_IOC(200), NULL), ENOTTY);

    FAILS_WITH(ioctl(fd, DCPROF_IOC_START, &(struct dcprof_start){.size = 16}), EINVAL);
    FAILS_WITH(ioctl(fd, DCPROF_IOC_STOP, NULL), EINVAL);
    FAILS_WITH(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0), EINVAL);
}

#define REFUSES(change, error, event)                                      \
    do {                                                                   \
        struct session* s = session_open(DCPROF_CALL_GRAPH_FP);            \
        s->events[1] = s->events[0];                                       \
        s->config.nr_events = 2;                                           \
        (change);                                                          \
        FAILS_WITH(ioctl(s->fd, DCPROF_IOC_CONFIGURE, &s->config), error); \
        COMPARE(s->config.failed_event, ==, event);                        \
        session_close(s);                                                  \
    } while (0)

static void list_ids(struct session* session, int filter, const pid_t* ids, __u32 count) {
    session->config.filter = filter;
    session->config.ids = (uintptr_t)ids;
    session->config.nr_ids = count;
}

CASE(bad_configurations) {
    REFUSES(s->config.nr_events = 0, EINVAL, DCPROF_NO_INDEX);
    REFUSES(s->config.nr_events = 17, EINVAL, DCPROF_NO_INDEX);
    REFUSES(s->config.ring_bytes = 3 * PAGE, EINVAL, DCPROF_NO_INDEX);
    REFUSES(s->config.max_frames = 1 << 20, EINVAL, DCPROF_NO_INDEX);
    REFUSES(s->config.stack_bytes = 1 << 20, EINVAL, DCPROF_NO_INDEX);
    REFUSES(s->config.filter = 9, EINVAL, DCPROF_NO_INDEX);
    REFUSES(s->config.events = 8, EFAULT, DCPROF_NO_INDEX);
    REFUSES(s->config.pid = 1 << 30, ESRCH, DCPROF_NO_INDEX);
    REFUSES(s->config.size = 64, EINVAL, 0);
    REFUSES(s->config.filter = DCPROF_FILTER_TREES, EINVAL, DCPROF_NO_INDEX);
    REFUSES((s->config.filter = DCPROF_FILTER_USER, s->config.uid = -1), EINVAL, DCPROF_NO_INDEX);
    const pid_t ids[] = {getpid(), 1 << 30};
    for (int filter = DCPROF_FILTER_TREES; filter <= DCPROF_FILTER_THREADS; filter++) {
        REFUSES(list_ids(s, filter, ids, 2), ESRCH, DCPROF_NO_INDEX);
        REFUSES(list_ids(s, filter, ids, 1 << 30), EINVAL, DCPROF_NO_INDEX);
        REFUSES(list_ids(s, filter, NULL, 1), EFAULT, DCPROF_NO_INDEX);
    }
    REFUSES(s->events[1].period = 0, EINVAL, 1);
    REFUSES(s->events[1].period = 1ULL << 63, EINVAL, 1);
    REFUSES(s->events[1].flags = 0, EINVAL, 1);
    REFUSES(s->events[1].flags |= DCPROF_EVENT_FREQUENCY, EINVAL, 1);
    REFUSES(s->events[1].config = PERF_COUNT_SW_PAGE_FAULTS, EOPNOTSUPP, 1);
    REFUSES(s->events[1].type = PERF_TYPE_TRACEPOINT, EOPNOTSUPP, 1);
    REFUSES(s->events[1].type = 9999, ENOENT, 1);
}

CASE(bad_mappings) {
    struct session* session = session_begin(DCPROF_CALL_GRAPH_NONE);
    const struct dcprof_config* config = &session->config;
    const off_t first = (off_t)DCPROF_RING_OFFSET(config, 0);
    const off_t beyond = (off_t)DCPROF_RING_OFFSET(config, session->nr_cpus);
    const int fd = session->fd;

    FAILS_WITH(ioctl(fd, DCPROF_IOC_CONFIGURE, config), EBUSY);
    FAILS_WITH(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, first), EACCES);
    FAILS_WITH(mprotect((void*)session->rings[0], PAGE, PROT_READ | PROT_WRITE), EACCES);
    FAILS_WITH(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, fd, first), EINVAL);
    FAILS_WITH(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, first + PAGE), EINVAL);
    FAILS_WITH(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, beyond), ENXIO);
    FAILS_WITH(mmap(NULL, config->ring_map_bytes + PAGE, PROT_READ, MAP_SHARED, fd, first), EINVAL);
}

// Two events share a tiny ring, which wraps, overflows and is given senseless tails.
CASE(tiny_ring) {
    struct session* session = session_open(DCPROF_CALL_GRAPH_FP);
    const char* loop = map_code(create_code("code", LOOP, 0), NULL);
    size_t by_event[2] = {0, 0};

    run_on_cpu(0);
    session->events[1] = (struct dcprof_event){.type = PERF_TYPE_SOFTWARE,
                                               .config = PERF_COUNT_SW_CPU_CLOCK,
                                               .flags = DCPROF_EVENT_USER,
                                               .period = 700000};
    session->config.nr_events = 2;
    session->config.ring_bytes = PAGE;
    session_configure(session);
    session_start(session);

    for (int round = 0; session->nr_samples < 400; round++) {
        run_loop(loop, round % 8 ? 2 : 30);
        session_drain(session);
    }
    const __u32 tail = session->controls[0].tail;
    const __u32 nonsense[] = {tail + (1U << 31), tail + 2 * PAGE + 3, tail - 2 * PAGE};
    for (size_t i = 0; i < 3; i++) {
        __atomic_store_n(&session->controls[0].tail, nonsense[i], __ATOMIC_RELEASE);
        const __u64 kept = stats_of(session->fd).kept;
        run_loop(loop, 10);
        COMPARE(stats_of(session->fd).kept, ==, kept);
    }
    session->controls[0].tail = tail;
    session_stop(session);

    COMPARE(session->stats.lost[DCPROF_LOST_RING_FULL], >, 0);
    EACH_SAMPLE(sample, session) {
        COMPARE(sample->period % session->events[sample->event].period, ==, 0);
        COMPARE(sample->task.pid, ==, getpid());
        by_event[sample->event]++;
    }
    COMPARE(by_event[0], >, 20);
    COMPARE(by_event[1], >, 20);
}

CASE(watermark) {
    struct session* session = session_open(DCPROF_CALL_GRAPH_NONE);
    const char* loop = map_code(create_code("code", LOOP, 0), NULL);
    struct pollfd wanted = {.fd = session->fd, .events = POLLIN};
    struct dcprof_notice notice;

    session->config.watermark = 2 * PAGE;
    session_configure(session);
    COMPARE(poll(&wanted, 1, 0), ==, 0);
    const pid_t child = fork();
    while (child == 0) {
        run_loop(loop, 1000);
    }
    session_start(session);

    // Notices wake it too. Without one, a wake-up must mean the watermark.
    do {
        COMPARE(poll(&wanted, 1, -1), ==, 1);
    } while (read(session->fd, &notice, sizeof(notice)) > 0);
    kill(child, SIGKILL);
    __u32 most = 0;
    for (unsigned cpu = 0; cpu < session->nr_cpus; cpu++) {
        most = session->controls[cpu].head > most ? session->controls[cpu].head : most;
    }
    COMPARE(most, >=, 2 * PAGE);

    session_stop(session);
    while (read(session->fd, &notice, sizeof(notice)) > 0) {
    }
    COMPARE(poll(&wanted, 1, 0), ==, 0);
}

// Records until it is killed, with rings mapped and files pinned.
CASE(record_for_ever) {
    struct session* session = session_open(DCPROF_CALL_GRAPH_ROWS);

    session->config.filter = DCPROF_FILTER_ALL;
    session->config.ring_bytes = 1 << 20;
    session_configure(session);
    session_start(session);
    const int fd = memfd_create("code", 0);
    write_code(fd, LOOP, 0);
    sample_code(session, fd, 0);
    COMPARE(write(STDOUT_FILENO, "recording\n", 10), ==, 10);
    run_loop(map_code(fd, NULL), 1 << 30);
}

CASE(locked_down) {
    struct session* session = session_begin(DCPROF_CALL_GRAPH_FP);
    size_t in_kernel = 0;

    COMPARE(session->config.state, ==, DCPROF_STATE_LOCKED_DOWN);
    FOR_TICKS(100) {}
    session_stop(session);
    EACH_SAMPLE(sample, session) {
        COMPARE(sample->nr_kernel, ==, 0);
        in_kernel += sample->flags & DCPROF_SAMPLE_KERNEL;
    }
    COMPARE(in_kernel, >, 0);
}
