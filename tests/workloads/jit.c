// SPDX-License-Identifier: GPL-2.0-or-later
// jit [-m MEMORY] WHEN NAME...: for each NAME generates a function, runs it for 100 ms and lists it
// in /tmp/perf-PID.map. Prints its pid.
//
// WHEN is "before" it runs, "after" all have run, or "never". With "anew", each function takes the
// place of the last and runs for a second, and the map is written again to list it alone.
// MEMORY is "memfd", "file" or "unlinked": the code is mapped first, and written with pwrite.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

// Makes a frame, and counts its argument down to 0.
#ifdef __x86_64__
static const unsigned char kLoop[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
                                      0xcf, 0x75, 0xfb, 0x5d, 0xc3};
#else
static const unsigned kLoop[] = {0xa9bf7bfd, 0x910003fd, 0xf1000400,
                                 0x54ffffe1, 0xa8c17bfd, 0xd65f03c0};
#endif
enum { kSpacing = 64, kRoom = 4096 };

static void list(const char* code, char** names, int count) {
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE* map = fopen(path, "w");
    for (int i = 0; map != NULL && i < count; i++) {
        fprintf(map, "%lx %zx %s\n", (unsigned long)(code + (long)i * kSpacing), sizeof kLoop,
                names[i]);
    }
    if (map == NULL || fclose(map) != 0) {
        exit(1);
    }
}

static int open_memory(const char* kind) {
    const int file = strcmp(kind, "memfd") == 0 ? memfd_create("code", 0)
                                                : open("code", O_RDWR | O_CREAT | O_TRUNC, 0600);
    if (ftruncate(file, kRoom) != 0 || (strcmp(kind, "unlinked") == 0 && unlink("code") != 0)) {
        exit(1);
    }
    return file;
}

DISTINCT void run(char* code, long offset, int file, double milliseconds) {
    for (const double end = thread_milliseconds() + milliseconds; thread_milliseconds() < end;) {
        if (file < 0) {
            memcpy(code + offset, kLoop, sizeof kLoop);
        } else if (pwrite(file, kLoop, sizeof kLoop, offset) < 0) {
            exit(1);
        }
        __builtin___clear_cache(code, code + kRoom);
        ((void (*)(long))(code + offset))(5000000);
    }
}

int main(int argc, char** argv) {
    const int file = strcmp(argv[1], "-m") == 0 ? open_memory(argv[2]) : -1;
    char** words = argv + (file < 0 ? 1 : 3);
    const char* when = *words++;
    const int count = (int)(argv + argc - words);
    char* code = file < 0 ? mmap(NULL, kRoom, PROT_READ | PROT_WRITE | PROT_EXEC,
                                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                          : mmap(NULL, kRoom, PROT_READ | PROT_EXEC, MAP_SHARED, file, 0);
    printf("%d\n", getpid());
    if (strcmp(when, "before") == 0) {
        list(code, words, count);
    }
    for (long i = 0; i < count; i++) {
        if (strcmp(when, "anew") == 0) {
            list(code, words + i, 1);
            run(code, 0, file, 1000);
        } else {
            run(code, i * kSpacing, file, 100);
        }
    }
    if (strcmp(when, "after") == 0) {
        list(code, words, count);
    }
    return 0;
}
