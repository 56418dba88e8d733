// SPDX-License-Identifier: GPL-2.0-or-later
// The program in the archives and in v2.data: 30 page faults under left, and 10 under right.
// It was built for x86-64 with -O1 -g -nostdlib -static.

static volatile char pages[41][4096];

__attribute__((noinline)) static void touch(int from, int to) {
    for (int page = from; page < to; page++) {
        pages[page][0] = 1;
    }
}

__attribute__((noinline)) static void left(void) {
    touch(1, 31);
}

__attribute__((noinline)) static void right(void) {
    touch(31, 41);
}

void _start(void) {  // NOLINT(bugprone-reserved-identifier)
    left();
    right();
    __asm__ volatile("syscall" : : "a"(60), "D"(0));
}
