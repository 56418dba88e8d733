// SPDX-License-Identifier: GPL-2.0-or-later
// Cases for who and what gets sampled: identity, hotplug, throttling and shares.
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "harness.h"

static const char* loop;

static void make_loop(void) {
    loop = map_code(create_code("loop", LOOP, 0), NULL);
}

static void spin_as(const char* name) {
    prctl(PR_SET_NAME, name);
    run_loop(loop, 20);
}

static void* spin_in_thread(void* tid) {
    *(pid_t*)tid = gettid();
    spin_as("thread");
    return NULL;
}

CASE(identity) {
    struct session* session = session_begin(DCPROF_CALL_GRAPH_NONE);
    const long long began = now();
    struct stat cgroup;
    pthread_t thread;
    pid_t tid;

    make_loop();
    run_on_cpu(1);
    spin_as("main");
    prctl(PR_SET_NAME, "parent");  // What it starts has its name at first.
    COMPARE(pthread_create(&thread, NULL, spin_in_thread, &tid) || pthread_join(thread, NULL), ==,
            0);

    mkdir("/sys/fs/cgroup/drive", 0755);
    COMPARE(stat("/sys/fs/cgroup/drive", &cgroup) || unshare(CLONE_NEWPID), ==, 0);
    const pid_t child = fork();
    if (child == 0) {
        write_text("/sys/fs/cgroup/drive/cgroup.procs", "0");
        spin_as("boxed");
        _exit(0);
    }
    await_child(child);
    session_stop(session);

    const struct dcprof_sample* first = last_named(session, "main");
    const struct dcprof_sample* second = last_named(session, "thread");
    const struct dcprof_sample* boxed = last_named(session, "boxed");
    EXPECT(first && second && boxed);
    EXPECT((long long)first->time > began && (long long)boxed->time < now());
    COMPARE(first->cpu, ==, 1);
    COMPARE(first->task.tid, ==, getpid());
    COMPARE(strcmp(cookie_name(session->fd, first->task.exe), "drive"), ==, 0);
    COMPARE(second->task.pid, ==, getpid());
    COMPARE(second->task.tid, ==, tid);
    COMPARE(second->task.generation, ==, first->task.generation);
    COMPARE(boxed->task.pid, ==, child);
    COMPARE(boxed->task.ns_pid, ==, 1);
    COMPARE(boxed->task.cgroup, ==, cgroup.st_ino);
    COMPARE(boxed->task.generation, !=, first->task.generation);
}

CASE(hotplug) {
    const char* online = "/sys/devices/system/cpu/cpu1/online";

    make_loop();
    write_text(online, "0");
    struct session* session = session_begin(DCPROF_CALL_GRAPH_FP);
    for (int round = 0; round < 2; round++) {
        write_text(online, "1");
        run_on_cpu(1);
        spin_as(round ? "second" : "first");
        run_on_cpu(0);
        write_text(online, "0");
    }
    session_stop(session);
    write_text(online, "1");
    EXPECT(last_named(session, "first") && last_named(session, "second"));
    COMPARE(last_named(session, "second")->cpu, ==, 1);
    COMPARE(session->stats.counters_failed, ==, 0);

    session_start(session);
    spin_as("restarted");
    session_stop(session);
    EXPECT(last_named(session, "restarted"));
}

// The caller has lowered the guest's perf_event_max_sample_rate.
CASE(throttling) {
    struct session* session = session_open(DCPROF_CALL_GRAPH_NONE);

    make_loop();
    session->events[0].period = 200000;
    session_configure(session);
    session_start(session);
    run_loop(loop, 200);
    session_stop(session);
    COMPARE(session->stats.throttles, >, 0);
}

// Two loops take turns, with 70 and 30 parts of the work, at $RATE samples a second.
CASE(shares) {
    const char* loops[] = {map_code(create_code("seventy", LOOP, 0), NULL),
                           map_code(create_code("thirty", LOOP, 0), NULL)};
    struct session* session = session_open(DCPROF_CALL_GRAPH_NONE);
    double sums[2] = {0, 0};

    // The emulated cycle counter runs at 1 GHz.
    session->events[0].period = 1000000000 / setting("RATE", 2000);
    session_configure(session);
    session_start(session);
    while (stats_of(session->fd).kept < 4000) {
        const long unit = 2000 + random() % 2000;
        ((void (*)(long))loops[0])(70 * unit);
        ((void (*)(long))loops[1])(30 * unit);
    }
    session_stop(session);
    EACH_SAMPLE(sample, session) {
        for (int i = 0; i < 2; i++) {
            sums[i] += leaf_in(sample, loops[i], CODE_BYTES) ? (double)sample->period : 0;
        }
    }
    const double permille = 1000 * sums[0] / (sums[0] + sums[1]);
    COMPARE(permille, >=, 670);
    COMPARE(permille, <=, 730);
}

// The same work is done below 2,000 frames and below one. With $USER_ONLY the event is :u.
// This needs --icount: an emulated interrupt's own cost varies with the host's load.
CASE(depth_costs_nothing) {
    const char* loops[] = {map_code(create_code("deep", LOOP, 0), NULL),
                           map_code(create_code("shallow", LOOP, 0), NULL)};
    struct session* session = session_open(DCPROF_CALL_GRAPH_FP);
    double sums[2] = {0, 0};
    size_t whole = 0;

    run_on_cpu(0);
    session->events[0].period = setting("PERIOD", 250000);
    session->events[0].flags &= setting("USER_ONLY", 0) ? DCPROF_EVENT_USER : ~0U;
    session->config.ring_bytes = 32 << 20;
    session_configure(session);
    session_start(session);
    while (session->nr_discarded < (size_t)setting("SAMPLES", 3000)) {
        const long rounds = 500000 + random() % 500000;
        recurse(2000, loops[0], rounds);
        recurse(1, loops[1], rounds);

        session_drain(session);
        EACH_SAMPLE(sample, session) {
            // What the module does is charged to the stack that it has interrupted.
            const bool is_deep = sample->nr_user > 2000 || leaf_in(sample, loops[0], CODE_BYTES);
            const bool is_shallow = leaf_in(sample, loops[1], CODE_BYTES);
            sums[is_shallow] += is_deep || is_shallow ? (double)sample->period : 0;
            whole += sample->nr_user > 2000;
        }
        session_forget(session);
    }
    session_stop(session);
    const double permille = 1000 * sums[0] / (sums[0] + sums[1]);
    printf("%.1f%% at depth 2,000\n", permille / 10);
    COMPARE(whole, >, session->nr_discarded / 5);
    COMPARE(permille, >=, 470);
    COMPARE(permille, <=, 530);
}

// On a machine with two kinds of core, the tool puts the PMU's type, $PMU_TYPE, into the event.
CASE(event_that_names_its_pmu) {
    struct session* session = session_open(DCPROF_CALL_GRAPH_NONE);
    const __u64 type = setting("PMU_TYPE", 0);

    make_loop();
    session->events[0].config |= (__u64)PERF_TYPE_TRACEPOINT << PERF_PMU_TYPE_SHIFT;
    FAILS_WITH(ioctl(session->fd, DCPROF_IOC_CONFIGURE, &session->config), ENOENT);
    session->events[0].config = PERF_COUNT_HW_CPU_CYCLES | type << PERF_PMU_TYPE_SHIFT;
    session_configure(session);
    session_start(session);
    spin_as("named");
    session_stop(session);
    EXPECT(type && last_named(session, "named"));
}

CASE(too_many_counters) {
    struct session* session = session_open(DCPROF_CALL_GRAPH_NONE);
    struct dcprof_start start = {.size = sizeof(start)};

    for (int i = 1; i < MAX_TEST_EVENTS; i++) {
        session->events[i] = session->events[0];
    }
    session->config.nr_events = MAX_TEST_EVENTS;
    session_configure(session);
    FAILS_WITH(ioctl(session->fd, DCPROF_IOC_START, &start), EBUSY);
    EXPECT(start.failed_event > 0 && start.failed_event < MAX_TEST_EVENTS);
}
