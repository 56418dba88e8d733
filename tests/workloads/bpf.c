// SPDX-License-Identifier: GPL-2.0-or-later
// bpf NAME...: for each NAME loads a BPF program, has the kernel run it for 300 ms, and unloads it.
#include <linux/bpf.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "burn.h"

enum { kDivisions = 1000 };

static int load(const char* name) {
    static struct bpf_insn code[kDivisions + 2] = {
        {.code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = -1}};
    for (int i = 1; i <= kDivisions; i++) {
        code[i] = (struct bpf_insn){.code = BPF_ALU64 | BPF_DIV | BPF_K, .imm = 3};
    }
    code[kDivisions + 1].code = BPF_JMP | BPF_EXIT;
    union bpf_attr attr;
    memset(&attr, 0, sizeof attr);
    attr.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
    attr.insns = (unsigned long)code;
    attr.insn_cnt = kDivisions + 2;
    attr.license = (unsigned long)"GPL";
    snprintf(attr.prog_name, sizeof attr.prog_name, "%s", name);
    return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof attr);
}

int main(int argc, char** argv) {
    static const char packet[64];
    for (int i = 1; i < argc; i++) {
        const int program = load(argv[i]);
        for (const double end = thread_milliseconds() + 300; thread_milliseconds() < end;) {
            union bpf_attr attr;
            memset(&attr, 0, sizeof attr);
            attr.test.prog_fd = program;
            attr.test.data_in = (unsigned long)packet;
            attr.test.data_size_in = sizeof packet;
            attr.test.repeat = 100;
            if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &attr, sizeof attr) != 0) {
                perror("bpf");
                return 1;
            }
        }
        close(program);
    }
    return 0;
}
