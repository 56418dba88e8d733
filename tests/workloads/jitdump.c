// SPDX-License-Identifier: GPL-2.0-or-later
// jitdump [late|park]: generates code, logs it in ./jit-PID.dump, and runs each piece for 200 ms.
//
// "first" and "second" take turns at one address. Then "second" moves, and "third" takes its
// place. "third" keeps no frame pointer, and has lines and unwind information. With "late" nothing
// is written before the end, and with "park" it prints a line and stays in "third".
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

// Each counts its argument down to 0.
#ifdef __x86_64__
// push %rbp; mov %rsp, %rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret
static const unsigned char kFramed[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
                                        0xcf, 0x75, 0xfb, 0x5d, 0xc3};
// sub $32, %rsp; 1: dec %rdi; jnz 1b; add $32, %rsp; ret
static const unsigned char kBare[] = {0x48, 0x83, 0xec, 0x20, 0x48, 0xff, 0xcf,
                                      0x75, 0xfb, 0x48, 0x83, 0xc4, 0x20, 0xc3};
enum {
    kMachine = 62,
    kReturn = 16,
    kSp = 7,
    kAtEntry = 8,
    kFrameBytes = 9,
    kSaveReturn = 0x90,
    kSaved = 1
};
#else
static const unsigned kFramed[] = {0xa9bf7bfd, 0x910003fd, 0xf1000400,
                                   0x54ffffe1, 0xa8c17bfd, 0xd65f03c0};
static const unsigned kBare[] = {0xd10083ff, 0xf1000400, 0x54ffffe1, 0x910083ff, 0xd65f03c0};
enum {
    kMachine = 183,
    kReturn = 30,
    kSp = 31,
    kAtEntry = 0,
    kFrameBytes = 12,
    kSaveReturn = 0x08,
    kSaved = 30
};
#endif

// A CIE, an FDE for kBare, and a terminator.
static const unsigned char kEhFrame[] = {20,
                                         0,
                                         0,
                                         0,
                                         0,
                                         0,
                                         0,
                                         0,
                                         1,
                                         'z',
                                         'R',
                                         0,
                                         1,
                                         0x78,
                                         kReturn,
                                         1,
                                         0x1b,
                                         0x0c,
                                         kSp,
                                         kAtEntry,
                                         kSaveReturn,
                                         kSaved,
                                         0,
                                         0,
                                         20,
                                         0,
                                         0,
                                         0,
                                         28,
                                         0,
                                         0,
                                         0,
                                         0xd0,
                                         0xff,
                                         0xff,
                                         0xff,
                                         sizeof kBare,
                                         0,
                                         0,
                                         0,
                                         0,
                                         0x44,
                                         0x0e,
                                         kAtEntry + 32,
                                         0x40 + kFrameBytes,
                                         0x0e,
                                         kAtEntry,
                                         0,
                                         0,
                                         0,
                                         0,
                                         0};

static FILE* dump;
static int is_late;

static void put(const void* bytes, size_t size) {
    if (fwrite(bytes, size, 1, dump) != 1 || (!is_late && fflush(dump) != 0)) {
        exit(1);
    }
}

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

// Puts a record's header and its first words. `rest` more bytes are to follow.
static void begin_record(uint32_t kind, const uint64_t* words, size_t count, size_t rest) {
    const uint64_t header[] = {kind | (16 + 8 * count + rest) << 32, now()};
    put(header, sizeof header);
    put(words, 8 * count);
}

static uint64_t ids(void) {
    return (uint64_t)getpid() << 32 | (uint64_t)getpid();
}

static void place(char* at, const void* code, size_t size) {
    memcpy(at, code, size);
    __builtin___clear_cache(at, at + size);
}

static void load(char* at, const char* name, const void* code, size_t size, uint64_t index) {
    place(at, code, size);
    begin_record(0, (uint64_t[]){ids(), (uintptr_t)at, (uintptr_t)at, size, index}, 5,
                 strlen(name) + 1 + size);
    put(name, strlen(name) + 1);
    put(code, size);
}

// The first instruction is line 10 of third.src, and the rest line 11.
static void describe_third(const char* at) {
    const char file[] = "third.src";
    begin_record(2, (uint64_t[]){(uintptr_t)at, 2}, 2, 2 * (16 + sizeof file));
    for (uint64_t line = 0; line < 2; line++) {
        put((uint64_t[]){(uintptr_t)at + 4 * line, 10 + line}, 16);
        put(file, sizeof file);
    }
    begin_record(4, (uint64_t[]){sizeof kEhFrame, 0, 0}, 3, sizeof kEhFrame);
    put(kEhFrame, sizeof kEhFrame);
}

DISTINCT void run(const char* code, double milliseconds) {
    for (const double end = thread_milliseconds() + milliseconds; thread_milliseconds() < end;) {
        ((void (*)(long))code)(milliseconds > 1e6 ? INT64_MAX : 2000000);
    }
}

int main(int argc, char** argv) {
    const int parks = argc > 1 && strcmp(argv[1], "park") == 0;
    const double milliseconds = parks ? 0 : 200;
    char path[64];
    snprintf(path, sizeof path, "jit-%d.dump", getpid());
    dump = fopen(path, "w+");
    put((uint32_t[]){0x4a695444, 1, 40, kMachine, 0, (uint32_t)getpid()}, 24);
    put((uint64_t[]){now(), 0}, 16);
    is_late = argc > 1 && !parks;
    char* code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED) {
        return 1;
    }

    load(code, "first", kFramed, sizeof kFramed, 1);
    run(code, milliseconds);
    load(code, "second", kFramed, sizeof kFramed, 2);
    run(code, milliseconds);
    char* moved = code + 1024;
    place(moved, kFramed, sizeof kFramed);
    begin_record(
        1,
        (uint64_t[]){ids(), (uintptr_t)moved, (uintptr_t)code, (uintptr_t)moved, sizeof kFramed, 2},
        6, 0);
    describe_third(code);
    load(code, "third", kBare, sizeof kBare, 3);
    run(moved, milliseconds);
    if (parks) {
        puts("parked");
        fflush(stdout);
    }
    run(code, parks ? 1e9 : 2 * milliseconds);
    return fclose(dump);
}
