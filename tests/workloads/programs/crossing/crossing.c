// SPDX-License-Identifier: GPL-2.0-or-later
// The C side of crossing.go.
void calledBack(void);

__attribute__((noipa)) void c_before(void) {
    for (volatile long i = 0; i < 150000000; i++) {
    }
}

__attribute__((noipa)) void c_after(void) {
    for (volatile long i = 0; i < 150000000; i++) {
    }
}

void c_outer(void) {
    c_before();
    calledBack();
    c_after();
    __asm__ volatile("");
}
