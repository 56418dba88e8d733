// SPDX-License-Identifier: GPL-2.0-or-later
// Makes system calls that are the last instruction of their function. The function after it has
// another unwind rule, and returns for it.
//
//     last_call read    reads /dev/zero for 300 ms
//     last_call wait    prints "ready", and waits in read for ever
//     last_call fault   for 300 ms, calls the function after it, which faults at its first byte
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

void ends_in_call(int file, void* buffer, size_t size);
void ends_in_exit(void);
void faults_at_once(char* page);

#define BEGIN(name) ".globl " #name "\n.type " #name ", %function\n" #name ":\n.cfi_startproc\n"
#define END(name) ".cfi_endproc\n.size " #name ", . - " #name "\n"

// The CFI of `bystander` is that of any function's first instruction, and is never true.
// clang-format off
#ifdef __x86_64__
__asm__(".text\n"
        BEGIN(ends_in_call) "push $0\n.cfi_adjust_cfa_offset 8\nxor %eax, %eax\nsyscall\n"
        END(ends_in_call)
        BEGIN(bystander) "pop %rax\nret\n" END(bystander)
        BEGIN(ends_in_exit) "push $0\n.cfi_adjust_cfa_offset 8\nmov $60, %eax\nsyscall\n"
        END(ends_in_exit)
        BEGIN(faults_at_once) "movb $1, (%rdi)\nret\n" END(faults_at_once));
#else
__asm__(".text\n.balign 4\n"
        BEGIN(ends_in_call) "stp xzr, x30, [sp, -16]!\n.cfi_def_cfa_offset 16\n"
        ".cfi_offset x30, -8\nmov x30, 0\nmov x8, 63\nsvc 0\n" END(ends_in_call)
        BEGIN(bystander) "ldp xzr, x30, [sp], 16\nret\n" END(bystander)
        BEGIN(ends_in_exit) "sub sp, sp, 16\n.cfi_def_cfa_offset 16\nmov x8, 93\nsvc 0\n"
        END(ends_in_exit)
        BEGIN(faults_at_once) "strb wzr, [x0]\nret\n" END(faults_at_once));
#endif
// clang-format on

int main(int argc, char** argv) {
    enum { kSize = 1 << 20 };
    char* buffer = mmap(NULL, kSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const int zero = open("/dev/zero", O_RDONLY);
    int ends[2];
    if (argc != 2 || pipe(ends) != 0) {
        return 2;
    }
    if (strcmp(argv[1], "wait") == 0 && write(STDOUT_FILENO, "ready\n", 6) == 6) {
        ends_in_call(ends[0], buffer, 1);
    }
    for (const double end = thread_milliseconds() + 300; thread_milliseconds() < end;) {
        if (strcmp(argv[1], "read") == 0) {
            ends_in_call(zero, buffer, kSize);
            continue;
        }
        for (long at = 0; at < kSize; at += 4096) {
            faults_at_once(buffer + at);
        }
        madvise(buffer, kSize, MADV_DONTNEED);
    }
    return 0;
}
