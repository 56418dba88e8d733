// SPDX-License-Identifier: GPL-2.0-or-later
// recursion FRAMES MS: works at the bottom of so many frames of 1 KiB.
#include "burn.h"

// NOLINTNEXTLINE(misc-no-recursion)
DISTINCT static void descend(int frames, double milliseconds) {
    char room[1024];
    __asm__ volatile("" : : "r"(room) : "memory");
    if (frames > 1) {
        descend(frames - 1, milliseconds);
    } else {
        burn(milliseconds);
    }
}

int main(int argc, char** argv) {
    descend((int)argument(argc, argv, 1, 1), argument(argc, argv, 2, 100));
}
