// SPDX-License-Identifier: GPL-2.0-or-later
// Work whose shares a sampler easily gets wrong:
//
//     phases cycle MICROSECONDS MS   a loop locked to the clock, with the first tenth of each cycle
//                                    in tenth() and the rest in nine_tenths()
//     phases crowd THREADS MS        MS of CPU time in alone(), then as much in together(), shared
//                                    by that many threads
//     phases spinners THREADS MS    prints the ids of threads that run in spin()
//     phases stuck MS                prints a line once a thread waits in take_lock() for a lock
//                                    that is held for MS
//     phases switch ROUNDS MS        two threads pass a byte to and fro, and then the second sleeps
//                                    for MS in rest()
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "burn.h"

static pthread_barrier_t barrier;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int there[2];
static int back[2];
static double first;
static double second;

static inline __attribute__((always_inline)) long nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

DISTINCT void tenth(long cycle) {
    while (nanoseconds() % cycle < cycle / 10) {
        burn_rounds(200);
    }
}

DISTINCT void nine_tenths(long cycle) {
    while (nanoseconds() % cycle >= cycle / 10) {
        burn_rounds(200);
    }
}

DISTINCT void alone(double milliseconds) {
    burn(milliseconds);
}

DISTINCT void* together(void* unused) {
    pthread_barrier_wait(&barrier);
    const double end = thread_milliseconds() + second / first;
    do {
        burn_rounds(100000);
    } while (thread_milliseconds() < end);
    return unused;
}

DISTINCT void* spin(void* unused) {
    printf("%d\n", gettid());
    fflush(stdout);
    burn(second);
    return unused;
}

static void run_threads(void* (*work)(void*)) {
    static pthread_t threads[4096];
    pthread_barrier_init(&barrier, NULL, (unsigned)first);
    for (int i = 0; i < (int)first; i++) {
        pthread_create(&threads[i], NULL, work, NULL);
    }
    for (int i = 0; i < (int)first; i++) {
        pthread_join(threads[i], NULL);
    }
}

DISTINCT void* take_lock(void* unused) {
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    return unused;
}

DISTINCT void hold_lock(void) {
    pthread_t waiter;
    pthread_mutex_lock(&lock);
    pthread_create(&waiter, NULL, take_lock, NULL);
    usleep(100000);
    puts("stuck");
    fflush(stdout);
    usleep((useconds_t)(first * 1000));
    pthread_mutex_unlock(&lock);
    pthread_join(waiter, NULL);
}

DISTINCT void pass_bytes(int from, int to) {
    char byte = 0;
    for (long i = 0; i < (long)first && write(to, &byte, 1) == 1 && read(from, &byte, 1) == 1;) {
        i++;
    }
}

DISTINCT void* rest(void* unused) {
    pass_bytes(there[0], back[1]);
    usleep((useconds_t)(second * 1000));
    return unused;
}

int main(int argc, char** argv) {
    const char* mode = argc > 1 ? argv[1] : "";
    first = argument(argc, argv, 2, 1000);
    second = argument(argc, argv, 3, 1000);
    if (strcmp(mode, "cycle") == 0) {
        while (thread_milliseconds() < second) {
            for (int i = 0; i < 20; i++) {
                tenth((long)(first * 1000));
                nine_tenths((long)(first * 1000));
            }
        }
    } else if (strcmp(mode, "crowd") == 0 && first <= 4096) {
        alone(second);
        run_threads(together);
    } else if (strcmp(mode, "spinners") == 0 && first <= 4096) {
        run_threads(spin);
    } else if (strcmp(mode, "stuck") == 0) {
        hold_lock();
    } else if (strcmp(mode, "switch") == 0 && pipe(there) == 0 && pipe(back) == 0) {
        pthread_t other;
        pthread_create(&other, NULL, rest, NULL);
        pass_bytes(back[0], there[1]);
        pthread_join(other, NULL);
    } else {
        return 2;
    }
    return 0;
}
