// SPDX-License-Identifier: GPL-2.0-or-later
// For LD_PRELOAD: makes the module seem to be of the next ABI version.
#include <sys/syscall.h>
#include <unistd.h>

#define ioctl declared_ioctl
#include "dcprof.h"
#undef ioctl

int ioctl(int fd, unsigned long request, void* argument) {
    const int result = (int)syscall(SYS_ioctl, fd, request, argument);
    if (result == 0 && request == DCPROF_IOC_INFO) {
        ((struct dcprof_info*)argument)->abi_version++;
    }
    return result;
}
