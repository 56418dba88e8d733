// SPDX-License-Identifier: GPL-2.0-or-later
// jit WHEN NAME...: for each NAME generates a function, runs it for 100 ms and lists it in
// /tmp/perf-PID.map. WHEN is "before" it runs, "after" all have run, or "never". Prints its pid.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

// Counts its argument down to 0.
#ifdef __x86_64__
static const unsigned char kLoop[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#else
static const unsigned kLoop[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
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

int main(int argc, char** argv) {
    const int count = argc - 2;
    char* code =
        mmap(NULL, kRoom, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    printf("%d\n", getpid());
    if (strcmp(argv[1], "before") == 0) {
        list(code, argv + 2, count);
    }
    for (long i = 0; i < count; i++) {
        char* function = memcpy(code + i * kSpacing, kLoop, sizeof kLoop);
        __builtin___clear_cache(code, code + kRoom);
        for (const double end = thread_milliseconds() + 100; thread_milliseconds() < end;) {
            ((void (*)(long))function)(1000000);
        }
    }
    if (strcmp(argv[1], "after") == 0) {
        list(code, argv + 2, count);
    }
    return 0;
}
