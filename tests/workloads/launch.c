// SPDX-License-Identifier: GPL-2.0-or-later
// Runs code in ways that leave no usable path behind:
//
//     launch memfd PROGRAM MILLISECONDS     executes a copy in a memfd
//     launch swap MILLISECONDS LIBRARY...   calls each in turn, at one address, five times over
//     launch many COUNT                     COUNT children of 0.5 ms, and as much work itself
//     launch orphan PROGRAM MILLISECONDS    runs it behind a double fork, and waits for its end
#define _GNU_SOURCE  // NOLINT
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static int run_from_memfd(char** command) {
    const int source = open(command[0], O_RDONLY | O_CLOEXEC);
    const int copy = memfd_create("stowaway", MFD_CLOEXEC);
    while (sendfile(copy, source, NULL, 1 << 20) > 0) {
    }
    return fexecve(copy, command, environ);
}

static int swap_libraries(double milliseconds, int count, char** libraries) {
    void* first_address = NULL;
    for (int turn = 0; turn < 5 * count; turn++) {
        void* library = dlopen(libraries[turn % count], RTLD_NOW);
        void* address = library != NULL ? dlsym(library, "enter") : NULL;
        if (address == NULL || (first_address != NULL && address != first_address)) {
            fputs("launch: a library is missing, or lies at another address\n", stderr);
            return 1;
        }
        first_address = address;
        ((void (*)(double))address)(milliseconds / 5);
        dlclose(library);
    }
    return 0;
}

// Both loops lie alike in their cache lines, so they run equally fast.
DISTINCT __attribute__((aligned(64))) void in_one_process(long rounds) {
    burn_rounds(rounds);
}

DISTINCT __attribute__((aligned(64))) void in_many_processes(long rounds) {
    burn_rounds(rounds);
}

DISTINCT long rounds_in_half_a_millisecond(void) {
    const long rounds = 1000000;
    // A guest is charged for time that its host takes away, so the fastest try is the truest.
    double fastest = 0;
    for (int i = 0; i < 20; i++) {
        const double start = thread_milliseconds();
        burn_rounds(rounds);
        const double took = thread_milliseconds() - start;
        if (i == 0 || took < fastest) {
            fastest = took;
        }
    }
    return (long)((double)rounds * 0.5 / fastest);
}

static int run_many(long count) {
    const long rounds = rounds_in_half_a_millisecond();
    for (long i = 0; i < count; i++) {
        in_one_process(rounds);
        const pid_t child = fork();
        if (child == 0) {
            in_many_processes(rounds);
            _exit(0);
        }
        if (child < 0 || waitpid(child, NULL, 0) != child) {
            return 1;
        }
    }
    return 0;
}

static int run_as_orphan(char** command) {
    int ends[2];
    if (pipe(ends) != 0) {
        return 1;
    }
    if (fork() == 0) {
        if (setsid() > 0 && fork() == 0) {
            execv(command[0], command);
        }
        _exit(0);
    }
    close(ends[1]);
    char nothing = 0;
    return wait(NULL) < 0 || read(ends[0], &nothing, 1) != 0;
}

int main(int argc, char** argv) {
    if (argc < 3) {
        return 2;
    }
    if (strcmp(argv[1], "memfd") == 0) {
        return run_from_memfd(argv + 2);
    }
    if (strcmp(argv[1], "swap") == 0) {
        return swap_libraries(argument(argc, argv, 2, 0), argc - 3, argv + 3);
    }
    if (strcmp(argv[1], "orphan") == 0) {
        return run_as_orphan(argv + 2);
    }
    return run_many((long)argument(argc, argv, 2, 0));
}
