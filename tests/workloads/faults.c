// SPDX-License-Identifier: GPL-2.0-or-later
// faults [stop]: takes 8,000 page faults at once in burst(), then 2,000 slowly in trickle().
// With "stop", its parent is stopped meanwhile.
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

static inline __attribute__((always_inline)) void fault(long pages, long rounds_between) {
    const long size = sysconf(_SC_PAGESIZE);
    volatile char* memory =
        mmap(NULL, pages * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void*)memory, pages * size, MADV_NOHUGEPAGE);
    for (long page = 0; page < pages; page++) {
        memory[page * size] = 1;
        burn_rounds(rounds_between);
    }
}

DISTINCT void burst(void) {
    fault(8000, 0);
}

DISTINCT void trickle(void) {
    fault(2000, 200000);
}

int main(int argc, char** argv) {
    (void)argv;
    kill(getppid(), argc > 1 ? SIGSTOP : 0);
    trickle();
    burst();
    kill(getppid(), SIGCONT);
    return 0;
}
