// SPDX-License-Identifier: GPL-2.0-or-later
// Runs code that is not where a file says, for 300 ms.
//
//     moved text [MILLISECONDS]   moves its own text to anonymous memory, as for huge pages
//     moved changed               the same, but with one byte changed
//     moved zip FILE OFFSET       runs the entry point of the library at that offset of the file
#define _GNU_SOURCE
#include <elf.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

extern char _init[], etext[];  // NOLINT(bugprone-reserved-identifier)

// Bytes among the code that never run.
extern char spare[];
__asm__(".pushsection .text\n.balign 4\nspare: .zero 4\n.popsection");

DISTINCT void inner(double milliseconds) {
    burn(milliseconds);
}

DISTINCT void outer(double milliseconds) {
    inner(milliseconds);
}

static void move_text(int changes) {
    const uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    char* start = (char*)((uintptr_t)_init & -page);
    const size_t size = ((size_t)(etext - start) + page - 1) & -page;
    char* copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, start, size);
    copy[spare - start] = (char)changes;
    __builtin___clear_cache(copy, copy + size);
    // perf events are told of a change of protection, and not of a move.
    if (mprotect(copy, size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0 ||
        mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) != start ||
        mprotect(start, size, PROT_READ | PROT_EXEC) != 0) {
        exit(1);
    }
}

DISTINCT void run_member(const char* path, long offset) {
    const int file = open(path, O_RDONLY);
    const char* library = mmap(NULL, (size_t)(lseek(file, 0, SEEK_END) - offset),
                               PROT_READ | PROT_EXEC, MAP_PRIVATE, file, offset);
    void (*const entry)(long) = (void (*)(long))(library + ((const Elf64_Ehdr*)library)->e_entry);
    for (const double end = thread_milliseconds() + 300; thread_milliseconds() < end;) {
        entry(1000000);
    }
}

int main(int argc, char** argv) {
    if (argc == 4) {
        run_member(argv[2], strtol(argv[3], NULL, 10));
        return 0;
    }
    move_text(strcmp(argv[1], "changed") == 0);
    puts("moved");
    fflush(stdout);
    outer(argument(argc, argv, 2, 300));
    return 0;
}
