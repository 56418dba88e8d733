// SPDX-License-Identifier: GPL-2.0-or-later
// Causes known numbers of events, and processes of awkward shapes:
//
//     events faults PAGES       that many page faults in touch_pages()
//     events threads PAGES      prints two threads' ids and waits for a line; then the first takes
//                               PAGES faults, the second twice as many, and a child of the first
//                               four times as many
//     events block MS           blocked for MS in nap() and twice that in doze(), and runs for MS
//     events orphan MS          a grandchild whose parent has exited runs in orphaned()
//     events flood COUNT MS     stops the parent process, maps code COUNT times, and lets the
//                               parent go on; then runs in after_flood() in a new program
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static pthread_barrier_t barrier;
static long pages;

DISTINCT void touch_pages(long count) {
    const long size = sysconf(_SC_PAGESIZE);
    char* memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long i = 0; i < count; i++) {
        *(volatile char*)memory = 1;
        madvise(memory, size, MADV_DONTNEED);
    }
}

static void* faulting_thread(void* is_second) {
    printf("%s %d\n", is_second != NULL ? "second" : "first", gettid());
    fflush(stdout);
    pthread_barrier_wait(&barrier);
    touch_pages(is_second != NULL ? 2 * pages : pages);
    if (is_second == NULL) {
        if (fork() == 0) {
            touch_pages(4 * pages);
            _exit(0);
        }
        wait(NULL);
    }
    return NULL;
}

static void run_threads(void) {
    pthread_t second;
    pthread_t first;
    pthread_barrier_init(&barrier, NULL, 3);
    pthread_create(&first, NULL, faulting_thread, NULL);
    pthread_create(&second, NULL, faulting_thread, &barrier);
    getchar();
    pthread_barrier_wait(&barrier);
    pthread_join(first, NULL);
    pthread_join(second, NULL);
}

DISTINCT void nap(double milliseconds) {
    usleep((useconds_t)(milliseconds * 1000));
}

DISTINCT void doze(double milliseconds) {
    usleep((useconds_t)(milliseconds * 2000));
}

DISTINCT void busy(double milliseconds) {
    burn(milliseconds);
}

DISTINCT void orphaned(double milliseconds) {
    burn(milliseconds);
}

DISTINCT void after_flood(double milliseconds) {
    burn(milliseconds);
}

static int run_orphan(double milliseconds) {
    int ends[2];
    if (pipe(ends) != 0) {
        return 1;
    }
    if (fork() == 0) {
        if (fork() == 0) {
            setsid();
            orphaned(milliseconds);
        }
        _exit(0);
    }
    close(ends[1]);
    char byte = 0;
    return (int)read(ends[0], &byte, 1);
}

static int run_flood(long count, char** argv) {
    const int program = open("/proc/self/exe", O_RDONLY);
    kill(getppid(), SIGSTOP);
    for (long i = 0; i < count; i++) {
        munmap(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, program, 0), 1);
    }
    return execl("/proc/self/exe", argv[0], "flooded", argv[3], NULL);
}

int main(int argc, char** argv) {
    const char* mode = argc > 1 ? argv[1] : "";
    const double amount = argument(argc, argv, 2, 100);
    pages = (long)amount;
    if (strcmp(mode, "faults") == 0) {
        touch_pages(pages);
    } else if (strcmp(mode, "threads") == 0) {
        run_threads();
    } else if (strcmp(mode, "block") == 0) {
        nap(amount);
        busy(amount);
        doze(amount);
    } else if (strcmp(mode, "orphan") == 0) {
        return run_orphan(amount);
    } else if (strcmp(mode, "flood") == 0 && argc > 3) {
        return run_flood(pages, argv);
    } else if (strcmp(mode, "flooded") == 0) {
        kill(getppid(), SIGCONT);
        after_flood(amount);
    } else {
        return 2;
    }
    return 0;
}
