// SPDX-License-Identifier: GPL-2.0-or-later
// A process for `dcprof stack` to look at. It prints "ready" once it is in place.
//
//     parked threads N DEPTH   N threads asleep, each DEPTH frames of nest() deep
//     parked leaderless        one such thread, and a first thread that has exited
//     parked vfork             blocked where no signal reaches it, until its child is killed
//     parked signals           counts SIGRTMIN, and prints the count on SIGRTMIN+1
//     parked send PID          queues SIGRTMIN until SIGTERM, then SIGRTMIN+1; prints the count
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "burn.h"

static pthread_barrier_t in_place;
static volatile sig_atomic_t count;
static volatile sig_atomic_t done;

static void say_ready(void) {
    if (write(STDOUT_FILENO, "ready\n", 6) != 6) {
        _exit(1);
    }
}

static inline __attribute__((always_inline)) void sleep_inlined(void) {
    while (!done) {
        pause();  // The line that the tests look for.
    }
}

DISTINCT void nest(long depth) {  // NOLINT(misc-no-recursion): the stack is the point
    char locals[200];
    __asm__ volatile("" : : "r"(locals) : "memory");
    if (depth > 1) {
        nest(depth - 1);
    } else {
        pthread_barrier_wait(&in_place);
        sleep_inlined();
    }
    __asm__ volatile("" : : "r"(locals) : "memory");
}

DISTINCT void* sleeper(void* depth) {
    pthread_setname_np(pthread_self(), "sleep\033er");
    nest(*(long*)depth);
    return NULL;
}

static void start_threads(long threads, long frames) {
    static long depth;
    depth = frames;
    pthread_barrier_init(&in_place, NULL, threads + 1);
    for (long i = 0; i < threads; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, sleeper, &depth);
    }
    pthread_barrier_wait(&in_place);
    say_ready();
}

DISTINCT void blocked_in_vfork(void) {
    // NOLINTBEGIN(clang-analyzer-*): a child that stays is what blocks the parent
    if (vfork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        say_ready();
        pause();
        _exit(0);
    }
    // NOLINTEND(clang-analyzer-*)
}

static void on_signal(int number) {
    if (number == SIGRTMIN) {  // NOLINT(bugprone-signal-handler): it only reads a constant
        count++;
    } else {
        done = 1;
    }
}

static void count_signals(void) {
    signal(SIGRTMIN, on_signal);
    signal(SIGRTMIN + 1, on_signal);
    say_ready();
    while (!done) {
        usleep(10000);
    }
    printf("%d\n", count);
}

static void send_signals(pid_t pid) {
    const union sigval nothing = {0};
    signal(SIGTERM, on_signal);
    say_ready();
    while (!done) {
        for (int i = 0; i < 50; i++) {
            count += sigqueue(pid, SIGRTMIN, nothing) == 0;
        }
        usleep(100);
    }
    while (sigqueue(pid, SIGRTMIN + 1, nothing) != 0 && kill(pid, 0) == 0) {
        usleep(1000);
    }
    printf("%d\n", count);
}

int main(int argc, char** argv) {
    const char* mode = argc > 1 ? argv[1] : "";
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    alarm(600);
    if (strcmp(mode, "threads") == 0) {
        start_threads((long)argument(argc, argv, 2, 1), (long)argument(argc, argv, 3, 1));
        sleep_inlined();
    } else if (strcmp(mode, "leaderless") == 0) {
        start_threads(1, 3);
        pthread_exit(NULL);
    } else if (strcmp(mode, "vfork") == 0) {
        blocked_in_vfork();
    } else if (strcmp(mode, "signals") == 0) {
        count_signals();
    } else if (strcmp(mode, "send") == 0 && argc == 3) {
        send_signals((pid_t)argument(argc, argv, 2, 0));
    } else {
        return 2;
    }
    return 0;
}
