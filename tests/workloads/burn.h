// SPDX-License-Identifier: GPL-2.0-or-later
// Uses up CPU time inside the calling function, so that workloads keep their shape on a slow or
// busy machine.
#pragma once

#include <stdlib.h>
#include <time.h>

// Keeps a function whole and under its own name.
#ifdef __clang__
#define DISTINCT __attribute__((noinline))
#else
#define DISTINCT __attribute__((noipa))
#endif

static inline double thread_milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static inline __attribute__((always_inline)) void burn_rounds(long rounds) {
    for (long i = 0; i < rounds; i++) {
        __asm__ volatile("");
    }
}

static inline __attribute__((always_inline)) void burn(double milliseconds) {
    const double end = thread_milliseconds() + milliseconds;
    do {
        burn_rounds(1000000);
    } while (thread_milliseconds() < end);
}

static inline double argument(int argc, char** argv, int index, double fallback) {
    return argc > index ? strtod(argv[index], NULL) : fallback;
}
