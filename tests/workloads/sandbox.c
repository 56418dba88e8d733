// SPDX-License-Identifier: GPL-2.0-or-later
// Runs a command under a filter on one system call:
//
//     sandbox refuse-readv COMMAND...    process_vm_readv fails, as in some containers
//     sandbox refuse-perf COMMAND...     and so does perf_event_open
//     sandbox kill-at-readv COMMAND...   the command dies there, while it has a thread stopped
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char** argv) {
    if (argc < 3) {
        return 2;
    }
    const unsigned verdict =
        strncmp(argv[1], "refuse", 6) == 0 ? SECCOMP_RET_ERRNO | EPERM : SECCOMP_RET_KILL_PROCESS;
    const unsigned call =
        strcmp(argv[1], "refuse-perf") == 0 ? SYS_perf_event_open : SYS_process_vm_readv;
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, verdict),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog program = {sizeof filter / sizeof filter[0], filter};
    const struct rlimit no_core = {0, 0};
    if (setrlimit(RLIMIT_CORE, &no_core) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0) {
        execvp(argv[2], argv + 2);
    }
    perror("sandbox");
    return 125;
}
