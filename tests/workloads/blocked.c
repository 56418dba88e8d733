// SPDX-License-Identifier: GPL-2.0-or-later
// blocked SHAPE: prints "ready", and waits for ever in a function that leaves the frame pointer
// alone. Its caller has a plain frame, has pushed arguments, is in_switch, or has a dynamic frame.
#include <alloca.h>
#include <string.h>
#include <unistd.h>

#include "burn.h"

#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

void pause_here(int count, ...);

#ifdef __x86_64__
__asm__(
    ".text\n.type pause_here, %function\npause_here: .cfi_startproc\n"
    "1: mov $34, %eax\nsyscall\njmp 1b\n"
    ".cfi_endproc\n.size pause_here, . - pause_here\n");
#else
void pause_here(int count, ...) {
    KEEP(count);
    pause();
}
#endif

DISTINCT void plain(void) {
    char locals[200];
    KEEP(locals);
    pause_here(0);
    KEEP(locals);
}

DISTINCT void arguments(void) {
    char locals[40];
    KEEP(locals);
    pause_here(8, 1, 2, 3, 4, 5, 6, 7, 8);
    KEEP(locals);
}

DISTINCT void in_switch(int which) {
    char locals[72];
    // clang-format off
    switch (which) {
    case 0: getpid(); break;
    case 1: getuid(); break;
    case 2: pause_here(0); break;
    case 3: getgid(); break;
    case 4: getppid(); break;
    case 5: geteuid(); break;
    default: break;
    }
    // clang-format on
    KEEP(locals);
}

DISTINCT void dynamic(size_t size) {
    char* locals = alloca(size);
    KEEP(locals);
    pause_here(0);
    KEEP(locals);
}

int main(int argc, char** argv) {
    if (argc != 2 || write(STDOUT_FILENO, "ready\n", 6) != 6) {
        return 2;
    }
    if (strcmp(argv[1], "plain") == 0) {
        plain();
    } else if (strcmp(argv[1], "arguments") == 0) {
        arguments();
    } else if (strcmp(argv[1], "in_switch") == 0) {
        in_switch(argc);
    } else {
        dynamic(100);
    }
    return 0;
}
