// SPDX-License-Identifier: GPL-2.0-or-later
// Execs the other build of itself, every second time from a vfork: hop OTHER COUNT
// Both builds are static and at one address, and each has padding where the other has code.
// With a negative COUNT, so many execs fail once the other's code has been mapped.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

// The linker puts .text.unlikely before the other code, and a section it does not know after.
#ifdef HIGH
#define PADDING_SECTION ".text.unlikely"
#else
#define PADDING_SECTION ".padding"
#endif
__asm__(".pushsection " PADDING_SECTION ", \"ax\"\n.fill 0x100000, 1, 0xcc\n.popsection");

static int fail_late(const char* other, long count) {
    int status = SIGSEGV;

    for (; count > 0 && WTERMSIG(status) == SIGSEGV; count--) {
        if (fork() == 0) {
            setrlimit(RLIMIT_DATA, &(struct rlimit){4096, 4096});
            execl(other, other, NULL);
            _exit(1);
        }
        wait(&status);
    }
    return WTERMSIG(status) != SIGSEGV;
}

int main(int argc, char** argv) {
    const long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    char fewer[32];
    int status = 1;

    if (count <= 0) {
        return fail_late(argv[1], -count);
    }
    snprintf(fewer, sizeof(fewer), "%ld", count - 1);
    // NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): what is being tested
    if (count % 4 < 2 || vfork() == 0) {
        execl(argv[1], argv[1], argv[0], fewer, NULL);
        _exit(1);
    }
    wait(&status);
    return status != 0;
}
