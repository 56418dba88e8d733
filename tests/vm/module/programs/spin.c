// SPDX-License-Identifier: GPL-2.0-or-later
// Built for 32 bits: spends a moment under 50 frames, much of it in the vDSO.
#include <time.h>

static __attribute__((noinline)) void recurse(int levels) {  // NOLINT(misc-no-recursion)
    struct timespec now;

    if (levels > 1) {
        recurse(levels - 1);
        return;
    }
    // On a slow kernel, starting this program takes as long.
    for (const clock_t begun = clock(); clock() - begun < CLOCKS_PER_SEC / 4;) {
        for (int i = 0; i < 10000; i++) {
            clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
        }
    }
}

int main(void) {
    recurse(50);
    return 0;
}
