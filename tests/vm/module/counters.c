// SPDX-License-Identifier: GPL-2.0-or-later
// Cases for who and what gets sampled: identity, filters, hotplug, throttling and shares.
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <time.h>

#include "harness.h"

static const char* loop;

static void make_loop(void) {
    loop = map_code(create_code("loop", LOOP, 0), NULL);
}

static void spin_as(const char* name) {
    prctl(PR_SET_NAME, name);
    run_loop(loop, 20);
}

static const struct dcprof_sample* last_named(const struct session* session, const char* name) {
    const struct dcprof_sample* found = NULL;

    EACH_SAMPLE(sample, session) {
        if (strcmp(sample->task.comm, name) == 0 && !(sample->flags & DCPROF_SAMPLE_KERNEL)) {
            found = sample;
        }
    }
    return found;
}

static long long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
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

// The command of `filters`: an orphan of it goes on after it has exited.
CASE(double_fork) {
    loop = map_code(open("loop", O_RDONLY), NULL);
    spin_as("command");
    const pid_t parent = getpid();
    prctl(PR_SET_NAME, "parting");
    if (fork() == 0) {
        while (getppid() == parent) {
            usleep(1000);
        }
        spin_as("orphan");
    }
}

CASE(filters) {
    struct session* sessions[4];
    const char* names[] = {"stranger", "recorder", "before-exec", "command", "orphan"};
    const char* expected[] = {[DCPROF_FILTER_ALL] = "yyyyy",
                              [DCPROF_FILTER_PROCESS] = "-y---",
                              [DCPROF_FILTER_TREE] = "-yyyy",
                              [DCPROF_FILTER_COMMAND] = "---yy"};

    make_loop();
    const pid_t recorder = fork();
    if (recorder != 0) {
        int status = -1;
        COMPARE(waitpid(recorder, &status, WUNTRACED), ==, recorder);
        spin_as("stranger");
        kill(recorder, SIGCONT);
        await_child(recorder);
        return;
    }

    COMPARE(prctl(PR_SET_CHILD_SUBREAPER, 1), ==, 0);
    for (int filter = 0; filter < 4; filter++) {
        sessions[filter] = session_open(DCPROF_CALL_GRAPH_NONE);
        sessions[filter]->config.filter = filter;
        session_configure(sessions[filter]);
        session_start(sessions[filter]);
    }
    raise(SIGSTOP);
    spin_as("recorder");
    if (fork() == 0) {
        spin_as("before-exec");
        execl("/proc/self/exe", "drive", "--here", "double_fork", NULL);
        _exit(1);
    }
    await_child(-1);
    await_child(-1);

    for (int filter = 0; filter < 4; filter++) {
        session_stop(sessions[filter]);
        for (int i = 0; i < 5; i++) {
            COMPARE(last_named(sessions[filter], names[i]) ? 'y' : '-', ==, expected[filter][i]);
        }
        COMPARE(sessions[filter]->stats.filtered > 0, ==, filter != DCPROF_FILTER_ALL);
    }
    const struct session* all = sessions[DCPROF_FILTER_ALL];
    COMPARE(last_named(all, "before-exec")->task.pid, ==, last_named(all, "command")->task.pid);
    COMPARE(last_named(all, "before-exec")->task.generation, !=,
            last_named(all, "command")->task.generation);
}

enum { LINEAGE_STACK = 64 << 10 };

// Each child shares the memory, which keeps a long line of them cheap.
static int spin_generations_below(void* argument) {
    long left = *(long*)argument - 1;
    if (left < 0) {
        spin_as("heir");
        return 0;
    }
    char* stack = malloc(LINEAGE_STACK);
    await_child(clone(spin_generations_below, stack + LINEAGE_STACK,
                      CLONE_VM | CLONE_FILES | CLONE_VFORK | SIGCHLD, &left));
    free(stack);
    return 0;
}

// More ancestors than a counter's interrupt looks at.
CASE(long_lineage) {
    long generations = setting("GENERATIONS", 100);
    const pid_t uncle = fork();
    if (uncle == 0) {
        pause();
    }
    struct session* own = session_begin(DCPROF_CALL_GRAPH_FP);
    struct session* others = session_open(DCPROF_CALL_GRAPH_FP);
    others->config.pid = uncle;
    session_configure(others);
    session_start(others);

    make_loop();
    spin_generations_below(&generations);
    kill(uncle, SIGKILL);
    session_stop(own);
    session_stop(others);

    const struct dcprof_sample* heir = last_named(own, "heir");
    EXPECT(heir && is_file(frames_of(heir)));
    EXPECT(!last_named(others, "heir"));
    COMPARE(others->stats.filtered, >, 0);
    COMPARE(others->stats.taken - others->stats.kept, <, others->stats.filtered / 10 + 1);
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
    size_t marked = 0;

    make_loop();
    session->events[0].period = 200000;
    session_configure(session);
    session_start(session);
    run_loop(loop, 200);
    session_stop(session);
    EACH_SAMPLE(sample, session) {
        marked += (sample->flags & DCPROF_SAMPLE_THROTTLED) != 0;
    }
    COMPARE(marked, >, 0);
    COMPARE(session->stats.throttles, >=, marked);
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
