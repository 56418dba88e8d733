// SPDX-License-Identifier: GPL-2.0-or-later
// For LD_PRELOAD. With $OLDER the module seems to be that of the first release, and with $UNSEEN
// to have taken so many samples that it neither kept nor lost.
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ioctl declared_ioctl
#include "dcprof.h"
#undef ioctl

int ioctl(int fd, unsigned long request, void* argument) {
    const char* unseen = getenv("UNSEEN");

    if (request == DCPROF_IOC_INFO && getenv("OLDER")) {
        ((struct dcprof_info*)argument)->size = offsetof(struct dcprof_info, max_ids);
    }
    const int result = (int)syscall(SYS_ioctl, fd, request, argument);
    if (result == 0 && request == DCPROF_IOC_STATS && unseen) {
        ((struct dcprof_stats*)argument)->taken += strtoul(unseen, NULL, 10);
    }
    return result;
}
