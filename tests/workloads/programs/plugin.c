// SPDX-License-Identifier: GPL-2.0-or-later
// A library without relocations or data, whose entry point spins in a second function.
__attribute__((noipa)) static void plugin_inner(long rounds) {
    for (volatile long i = 0; i < rounds; i++) {
    }
}

void plugin_outer(long rounds) {
    volatile char frame[200];
    frame[0] = 0;
    plugin_inner(rounds + frame[0]);
    frame[1] = 0;
}
