// SPDX-License-Identifier: GPL-2.0-or-later
// Threads that wait for known things, and say by their own clocks for how long.
//
//   waits kinds MS    a lock, a pipe and a sleep, of MS each
//   waits turns MS    two threads take turns without pause; one waits briefly, and then longer
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "burn.h"

pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static int there[2], back[2];
static long rounds;

static long long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static inline __attribute__((always_inline)) char get(const int* ends) {
    char byte = 0;
    return read(ends[0], &byte, 1) == 1 ? byte : 0;
}

static inline __attribute__((always_inline)) void put(const int* ends, char byte) {
    if (write(ends[1], &byte, 1) != 1) {
        abort();
    }
}

DISTINCT static void take_ledger(void) {
    pthread_mutex_lock(&ledger_lock);
}

DISTINCT static void release_ledger(void) {
    pthread_mutex_unlock(&ledger_lock);
}

DISTINCT static void await_order(void) {
    get(there);
}

DISTINCT static void send_order(void) {
    put(there, 1);
}

static void* clerk(void* unused) {
    pthread_setname_np(pthread_self(), "clerk");
    const long long begun = now();
    put(back, 1);
    take_ledger();
    const long long locked = now();
    await_order();
    printf("lock %lld\nio %lld\n", locked - begun, now() - locked);
    return unused;
}

static void kinds(double milliseconds) {
    pthread_t thread;
    take_ledger();
    pthread_create(&thread, NULL, clerk, NULL);
    get(back);
    const long long begun = now();
    usleep((unsigned)milliseconds * 1000);
    printf("sleep %lld\n", now() - begun);
    release_ledger();
    burn(milliseconds);
    send_order();
    pthread_join(thread, NULL);
}

static void* partner(void* unused) {
    pthread_setname_np(pthread_self(), "partner");
    for (char length = 0; (length = get(there)) != 0;) {
        for (const long long end = now() + 1000LL * length; now() < end;) {
        }
        put(back, 1);
    }
    return unused;
}

DISTINCT static void brief_turn(void) {
    put(there, 5);
    get(back);
}

DISTINCT static void long_turn(void) {
    put(there, 100);
    get(back);
}

/// The time in `turn` that this thread did not run.
static inline __attribute__((always_inline)) long long away(void (*turn)(void), int times) {
    const double ran = thread_milliseconds();
    const long long begun = now();
    for (int time = 0; time < times; time++, rounds++) {
        turn();
    }
    return now() - begun - (long long)((thread_milliseconds() - ran) * 1e6);
}

static void turns(double milliseconds) {
    pthread_t thread;
    long long brief = 0;
    long long longer = 0;
    pthread_create(&thread, NULL, partner, NULL);
    for (const long long end = now() + (long long)milliseconds * 1000000; now() < end;) {
        brief += away(brief_turn, 100);
        longer += away(long_turn, 5);
    }
    put(there, 0);
    pthread_join(thread, NULL);
    printf("brief %lld\nlong %lld\nrounds %ld\n", brief, longer, rounds);
}

int main(int argc, char** argv) {
    const long long begun = now();
    if (argc != 3 || pipe(there) != 0 || pipe(back) != 0) {
        return 2;
    }
    (strcmp(argv[1], "kinds") == 0 ? kinds : turns)(argument(argc, argv, 2, 0));
    printf("life %lld\n", now() - begun);
}
