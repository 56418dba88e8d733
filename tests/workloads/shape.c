// SPDX-License-Identifier: GPL-2.0-or-later
// shape [COLD [THREAD-NAME]]: takes page faults in exact numbers, for `-e page-faults:u -c 1`.
//
//     main -> left  -> hot   450      hot: 400 by its first line and 200 by its second,
//          -> right -> hot   150           both two levels of inlining down
//                   -> cold  300, or COLD
//                   -> libc  100
//
// Tests find lines by their comments.
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "burn.h"

#define INLINED static inline __attribute__((always_inline))

static char* page;
static volatile size_t some_bytes = 8;

INLINED void touch(void) {
    *(volatile char*)page = 1;  // TOUCH
    madvise(page, 1, MADV_DONTNEED);
}

INLINED void touch_often(long count) {
    for (long i = 0; i < count; i++) {
        touch();  // OFTEN
    }
}

DISTINCT void hot(long count) {
    touch_often(2 * count);  // FIRST
    touch_often(count);      // SECOND
}

DISTINCT void cold(long count) {
    for (long i = 0; i < count; i++) {
        *(volatile char*)page = 2;  // COLD
        madvise(page, 1, MADV_DONTNEED);
    }
}

DISTINCT void left(void) {
    hot(150);
}

DISTINCT void right(long count) {
    hot(50);
    cold(count);
    for (int i = 0; i < 100; i++) {
        memset(page, 3, some_bytes);
        madvise(page, 1, MADV_DONTNEED);
    }
}

int main(int argc, char** argv) {
    // Maps all code now. Else the first call of memset may take a fault for its own instructions.
    mlockall(MCL_CURRENT);
    munlockall();
    page = (char*)mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (argc > 2) {
        prctl(PR_SET_NAME, argv[2]);
    }
    left();
    right((long)argument(argc, argv, 1, 300));
    return 0;
}
