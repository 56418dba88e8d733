// SPDX-License-Identifier: GPL-2.0-or-later
// Files of bare machine code. Where a sample can fall in one is known without reading any ELF.
#include "harness.h"

#ifdef __aarch64__
static const __u32 codes[][CODE_BYTES / 4] = {
    // 1: subs x0, x0, #1; b.ne 1b; ret
    [LOOP] = {0xf1000400, 0x54ffffe1, 0xd65f03c0},
    // stp x29, x30, [sp, #-16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], #16; ret
    [CALL] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0},
};
#else
static const __u8 codes[][CODE_BYTES] = {
    // 1: dec %rdi; jnz 1b; ret
    [LOOP] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3},
    // push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret
    [CALL] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3},
};
#endif

void write_code(int fd, enum code code, size_t offset) {
    char bytes[CODE_FILE_BYTES];

    memset(bytes, 0xcc, sizeof(bytes));
    memcpy(bytes + offset, codes[code], CODE_BYTES);
    COMPARE(pwrite(fd, bytes, sizeof(bytes), 0), ==, sizeof(bytes));
}

int create_code(const char* path, enum code code, size_t offset) {
    const int fd = open(path, O_RDWR | O_CREAT | O_EXCL, 0755);
    write_code(fd, code, offset);
    return fd;
}

char* map_code(int fd, void* address) {
    char* code = mmap(address, CODE_FILE_BYTES, PROT_READ | PROT_EXEC,
                      MAP_PRIVATE | (address ? MAP_FIXED : 0), fd, 0);
    EXPECT(code != MAP_FAILED);
    return code;
}

void run_loop(const void* loop, int ticks) {
    FOR_TICKS(ticks) {
        ((void (*)(long))loop)(100000);
    }
}

__u64 sample_code(struct session* session, int fd, size_t offset) {
    char* code = map_code(fd, NULL);
    __u64 cookie = 0;

    session_drain(session);
    size_t next = session->nr_samples;
    for (int round = 0; !cookie; round++) {
        COMPARE(round, <, 1000);
        run_loop(code + offset, 2);
        session_drain(session);
        for (; next < session->nr_samples; next++) {
            const struct dcprof_frame* leaf =
                leaf_in(session->samples[next], code, CODE_FILE_BYTES);
            if (leaf && is_file(leaf)) {
                COMPARE(DCPROF_PLACE_OFFSET(leaf->place), ==, leaf->address - (uintptr_t)code);
                cookie = leaf->cookie;
            }
        }
    }
    munmap(code, CODE_FILE_BYTES);
    return cookie;
}

bool has_loop_at(int fd, __u64 cookie, size_t offset) {
    const __u32 traps = 0xcccccccc;
    return !cookie_has_bytes(fd, cookie, offset, &traps, sizeof(traps));
}

__attribute__((noinline)) void recurse(long levels, const void* loop,  // NOLINT
                                       long rounds) {
    if (levels > 1) {
        recurse(levels - 1, loop, rounds);
    } else {
        ((void (*)(long))loop)(rounds);
    }
    __asm__ volatile("");
}
