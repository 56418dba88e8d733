// SPDX-License-Identifier: GPL-2.0-or-later
// chain [MILLIONS]: runs so many million instructions in leaf(), which with its 30 callers, main()
// and libc's start makes a stack of 33 frames. The instructions do nothing, so an emulator that
// counts them passes over them quickly.
#include "burn.h"

enum { INSTRUCTIONS_A_ROUND = 250 };

DISTINCT void leaf(long rounds) {
    // The array gives the function a frame.
    volatile unsigned char frame[16];

    frame[0] = 0;
    for (long i = frame[0]; i < rounds; i++) {
        __asm__ volatile(".rept 247\nnop\n.endr");
    }
}

#define LINK(name, next)              \
    DISTINCT void name(long rounds) { \
        next(rounds);                 \
    }
#define FIVE_LINKS(name, next) \
    LINK(name##4, next)        \
    LINK(name##3, name##4)     \
    LINK(name##2, name##3)     \
    LINK(name##1, name##2)     \
    LINK(name, name##1)

FIVE_LINKS(f, leaf)
FIVE_LINKS(e, f)
FIVE_LINKS(d, e)
FIVE_LINKS(c, d)
FIVE_LINKS(b, c)
FIVE_LINKS(a, b)

int main(int argc, char** argv) {
    a((long)(argument(argc, argv, 1, 1000) * 1e6 / INSTRUCTIONS_A_ROUND));
    return 0;
}
