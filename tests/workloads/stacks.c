// SPDX-License-Identifier: GPL-2.0-or-later
// Spins under stacks of known and awkward shapes: stacks SHAPE[,SHAPE...] [CPU-MILLISECONDS]
// With 0 milliseconds each shape runs for a few instructions, to be single-stepped. The thread
// takes each shape's name, so that even a cut stack shows which shape it belongs to.
#define _GNU_SOURCE
#include <alloca.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "burn.h"

// After a call, keeps it from becoming a jump; given an array, keeps the array.
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

static long milliseconds = 300;
static long began;
static long rounds = 100000;

static int time_is_up(void) {
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    const long now = used.tv_sec * 1000 + used.tv_nsec / 1000000;
    if (began < 0) {
        began = now;
    }
    return now - began >= milliseconds;
}

DISTINCT void spin(void) {
    do {
        for (long i = 0; i < rounds * 10; i++) {
            KEEP(i);
        }
    } while (!time_is_up());
}

DISTINCT void descend(int levels) {  // NOLINT(misc-no-recursion): the stack is the point
    char locals[256];
    KEEP(locals);
    if (levels > 1) {
        descend(levels - 1);
    } else {
        spin();
    }
    KEEP(locals);
}

DISTINCT void deep(void) {
    descend(200);
    KEEP(0);
}

// More than any stack copy holds, and within the module's depth.
DISTINCT void deeper(void) {
    descend(1000);
    KEEP(0);
}

DISTINCT void big_array(void) {
    char locals[128 * 1024];
    KEEP(locals);
    spin();
    KEEP(locals);
}

// Nothing touches the pages in the middle of this frame, unless a deeper shape has run before.
DISTINCT void untouched(void) {
    char locals[32 * 1024];
    KEEP(locals);
    spin();
    KEEP(locals);
}

DISTINCT void handler(int number) {
    spin();
    KEEP(number);
}

static void handle(int number, void (*function)(int), int flags) {
    const struct sigaction action = {.sa_handler = function, .sa_flags = flags};
    sigaction(number, &action, NULL);
}

DISTINCT void in_handler(void) {
    handle(SIGUSR1, handler, 0);
    KEEP(raise(SIGUSR1));
}

DISTINCT void alternate_stack(void) {
    static char stack[64 * 1024];
    const stack_t alternate = {.ss_sp = stack, .ss_size = sizeof stack};
    sigaltstack(&alternate, NULL);
    handle(SIGUSR1, handler, SA_ONSTACK);
    KEEP(raise(SIGUSR1));
}

DISTINCT void in_vdso(void) {
    do {
        for (long i = 0; i < rounds / 10 + 1; i++) {
            struct timespec now;
            clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
        }
    } while (!time_is_up());
}

DISTINCT void through_plt(void) {
    const char* volatile text = "";
    do {
        for (long i = 0; i < rounds; i++) {
            KEEP(strlen(text));
        }
    } while (!time_is_up());
}

DISTINCT void in_kernel(void) {
    static char buffer[1 << 20];
    const int zeros = open("/dev/zero", O_RDONLY);
    do {
        KEEP(read(zeros, buffer, sizeof buffer));
    } while (!time_is_up());
    close(zeros);
}

// The text is in no file, only on the stack.
DISTINCT void secret(void) {
    char text[4096];
    for (size_t i = 0; i < sizeof text; i++) {
        text[i] = (char)("qbttxpse"[i % 8] - 1);
    }
    KEEP(text);
    spin();
    KEEP(text);
}

DISTINCT void dynamic_frame(size_t size) {
    char* locals = alloca(size);
    KEEP(locals);
    spin();
    KEEP(locals);
}

// On x86-64, GCC reaches this frame's arguments and CFA through a saved register.
DISTINCT void realigned_frame(size_t size) {
    char aligned[64] __attribute__((aligned(64)));
    char* locals = alloca(size);
    KEEP(aligned);
    KEEP(locals);
    dynamic_frame(size);
    KEEP(aligned);
    KEEP(size);
}

// Calls `inner` from a frame that only the frame pointer can unwind.
DISTINCT void needs_frame_pointer(size_t size, void (*inner)(size_t)) {
    char* locals = alloca(size);
    KEEP(locals);
    inner(size);
    KEEP(locals);
}

DISTINCT void realigned(void) {
    needs_frame_pointer(100, realigned_frame);
    KEEP(0);
}

DISTINCT void* thread_start(void* argument) {
    spin();
    return argument;
}

DISTINCT void in_thread(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, thread_start, NULL);
    KEEP(pthread_join(thread, NULL));
}

DISTINCT void* thread_returns(void* argument) {
    return argument;
}

// glibc has no CFI for the place where a thread is in the kernel's clone.
DISTINCT void in_clone(void) {
    do {
        pthread_t thread;
        pthread_create(&thread, NULL, thread_returns, NULL);
        pthread_join(thread, NULL);
    } while (!time_is_up());
}

// The rest needs assembly. Each function that takes `callee` calls it.
void traps_at_once(void);
void restorer(void);
void without_cfi(void (*callee)(void));
void without_cfi_end(void);
void false_frame_pointer(void (*callee)(void), void* frame_pointer);
void false_frame_pointer_end(void);
void leaf_without_cfi(long rounds);
void cfa_in_scratch(long rounds);
void odd_rule(void (*callee)(void));
void red_zone(size_t unused);

#define BEGIN(name) ".globl " #name "\n.type " #name ", %function\n" #name ":\n"
#define END(name) ".size " #name ", . - " #name "\n"

// clang-format off
#if defined(__x86_64__)
__asm__(".text\n"
        // The byte before traps_at_once has another name, and another rule.
        BEGIN(before_the_trap) ".cfi_startproc\n"
        "sub $88, %rsp\n.cfi_adjust_cfa_offset 88\nhlt\n"
        ".cfi_endproc\n" END(before_the_trap)
        BEGIN(traps_at_once) ".cfi_startproc\nud2\nret\n.cfi_endproc\n" END(traps_at_once)

        BEGIN(without_cfi)
        "push %rbp\nmov %rsp, %rbp\nsub $32, %rsp\ncall *%rdi\nleave\nret\n"
        END(without_cfi) ".globl without_cfi_end\nwithout_cfi_end:\nint3\n"

        // So has the byte before restorer, as in libraries that put no nop there.
        BEGIN(before_restorer) "hlt\n" END(before_restorer)
        BEGIN(restorer) "mov $15, %rax\nsyscall\n" END(restorer)

        BEGIN(false_frame_pointer)
        "push %rbp\nmov %rsi, %rbp\ncall *%rdi\npop %rbp\nret\n" END(false_frame_pointer)
        ".globl false_frame_pointer_end\nfalse_frame_pointer_end:\nint3\n"

        BEGIN(leaf_without_cfi) "1: dec %rdi\njg 1b\nret\n" END(leaf_without_cfi)

        // As OpenSSL does, it knows that its callee leaves rax alone.
        BEGIN(cfa_in_scratch) ".cfi_startproc\n"
        "mov %rsp, %rax\n.cfi_def_cfa_register %rax\nand $-64, %rsp\ncall leaf_without_cfi\n"
        "mov %rax, %rsp\n.cfi_def_cfa_register %rsp\nret\n"
        ".cfi_endproc\n" END(cfa_in_scratch)

        // The CFA is based on a register that rows do not follow.
        BEGIN(odd_rule) ".cfi_startproc\n"
        "push %r12\n.cfi_adjust_cfa_offset 8\n.cfi_offset %r12, -16\n"
        "mov %rsp, %r12\n.cfi_def_cfa_register %r12\nand $-64, %rsp\ncall *%rdi\n"
        "mov %r12, %rsp\n.cfi_def_cfa_register %rsp\n"
        "pop %r12\n.cfi_adjust_cfa_offset -8\n.cfi_restore %r12\nret\n"
        ".cfi_endproc\n" END(odd_rule)

        BEGIN(red_zone) ".cfi_startproc\n"
        "mov %rbp, -16(%rsp)\n.cfi_offset %rbp, -24\nlea 8(%rsp), %rbp\nnop\n"
        "mov -16(%rsp), %rbp\n.cfi_restore %rbp\nret\n"
        ".cfi_endproc\n" END(red_zone));
#define SKIP_TRAP(context) ((context)->uc_mcontext.gregs[REG_RIP] += 2)
#elif defined(__aarch64__)
__asm__(".text\n.balign 4\n"
        BEGIN(before_the_trap) ".cfi_startproc\n"
        "sub sp, sp, 96\n.cfi_adjust_cfa_offset 96\nbrk 0\n"
        ".cfi_endproc\n" END(before_the_trap)
        BEGIN(traps_at_once) ".cfi_startproc\nudf 0\nret\n.cfi_endproc\n" END(traps_at_once)

        BEGIN(without_cfi)
        "stp x29, x30, [sp, -48]!\nmov x29, sp\nblr x0\nldp x29, x30, [sp], 48\nret\n"
        END(without_cfi) ".globl without_cfi_end\nwithout_cfi_end:\nbrk 0\n"

        BEGIN(before_restorer) "brk 0\n" END(before_restorer)
        BEGIN(restorer) "mov x8, 139\nsvc 0\n" END(restorer)

        BEGIN(false_frame_pointer)
        "stp x29, x30, [sp, -16]!\nmov x29, x1\nblr x0\nldp x29, x30, [sp], 16\nret\n"
        END(false_frame_pointer) ".globl false_frame_pointer_end\nfalse_frame_pointer_end:\nbrk 0\n"

        BEGIN(leaf_without_cfi) "1: subs x0, x0, 1\nb.gt 1b\nret\n" END(leaf_without_cfi)

        BEGIN(cfa_in_scratch) ".cfi_startproc\n"
        "mov x9, sp\n.cfi_def_cfa_register x9\nstr x30, [sp, -64]!\n.cfi_offset x30, -64\n"
        "bl leaf_without_cfi\nldr x30, [sp], 64\n.cfi_restore x30\nret\n"
        ".cfi_endproc\n" END(cfa_in_scratch)

        BEGIN(odd_rule) ".cfi_startproc\n"
        "stp x19, x30, [sp, -16]!\n.cfi_def_cfa_offset 16\n"
        ".cfi_offset x19, -16\n.cfi_offset x30, -8\n"
        "mov x19, sp\n.cfi_def_cfa_register x19\nsub sp, sp, 64\nblr x0\n"
        "mov sp, x19\n.cfi_def_cfa_register sp\nldp x19, x30, [sp], 16\n"
        ".cfi_def_cfa_offset 0\n.cfi_restore x19\n.cfi_restore x30\nret\n"
        ".cfi_endproc\n" END(odd_rule)

        BEGIN(red_zone) ".cfi_startproc\nret\n.cfi_endproc\n" END(red_zone));
#define SKIP_TRAP(context) ((context)->uc_mcontext.pc += 4)
#else
#error "the stack shapes are written for x86-64 and arm64"
#endif
// clang-format on

DISTINCT void trap_handler(int number, siginfo_t* info, void* context) {
    spin();
    SKIP_TRAP((ucontext_t*)context);
    KEEP(number);
    KEEP(info);
}

DISTINCT void first_instruction(void) {
    const struct sigaction action = {.sa_sigaction = trap_handler, .sa_flags = SA_SIGINFO};
    sigaction(SIGILL, &action, NULL);
    traps_at_once();
    KEEP(0);
}

// libc would put its own trampoline in place of this one.
DISTINCT void own_restorer(void) {
    enum { kHasRestorer = 0x04000000 };
    const struct {
        void (*handler)(int);
        unsigned long flags;
        void (*restorer)(void);
        uint64_t mask;
    } action = {handler, kHasRestorer, restorer, 0};
    syscall(SYS_rt_sigaction, SIGUSR2, &action, NULL, sizeof action.mask);
    KEEP(raise(SIGUSR2));
}

DISTINCT void coroutine(void) {
    spin();
    KEEP(0);
}

DISTINCT void in_coroutine(void) {
    static char stack[64 * 1024];
    static ucontext_t inner;
    static ucontext_t outer;
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    inner.uc_link = &outer;
    makecontext(&inner, coroutine, 0);
    KEEP(swapcontext(&outer, &inner));
}

DISTINCT void no_cfi(void) {
    without_cfi(spin);
    KEEP(0);
}

static void* generated_copy(const void* start, const void* end) {
    const size_t size = (uintptr_t)end - (uintptr_t)start;
    char* code = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, start, size);
    mprotect(code, size, PROT_READ | PROT_EXEC);
    __builtin___clear_cache(code, code + size);
    return code;
}

DISTINCT void jit(void) {
    ((void (*)(void (*)(void)))generated_copy(without_cfi, without_cfi_end))(spin);
    KEEP(0);
}

DISTINCT void bare_leaf(void) {
    do {
        leaf_without_cfi(rounds);
        cfa_in_scratch(rounds);
    } while (!time_is_up());
}

DISTINCT void never_called(void) {
    abort();
}

// The frame pointer points at what looks like a frame record, and is not. Only in a file can the
// code be read to know better.
DISTINCT void decoy(void) {
    const uintptr_t record[2] = {0, (uintptr_t)never_called + 4};
    false_frame_pointer(spin, (void*)record);
    KEEP(record);
}

DISTINCT void jit_decoy(void) {
    const uintptr_t record[2] = {0, (uintptr_t)never_called + 4};
    void (*const copy)(void (*)(void), void*) =
        generated_copy(false_frame_pointer, false_frame_pointer_end);
    copy(spin, (void*)record);
    KEEP(record);
}

DISTINCT void inexpressible(void) {
    odd_rule(spin);
    KEEP(0);
}

DISTINCT void below_sp(void) {
    needs_frame_pointer(100, red_zone);
    KEEP(0);
}

static const struct {
    const char* name;
    void (*run)(void);
} shapes[] = {
    {"deep", deep},
    {"deeper", deeper},
    {"big_array", big_array},
    {"untouched", untouched},
    {"in_handler", in_handler},
    {"alternate_stack", alternate_stack},
    {"first_instruction", first_instruction},
    {"own_restorer", own_restorer},
    {"in_coroutine", in_coroutine},
    {"in_vdso", in_vdso},
    {"through_plt", through_plt},
    {"in_kernel", in_kernel},
    {"secret", secret},
    {"in_clone", in_clone},
    {"realigned", realigned},
    {"in_thread", in_thread},
    {"no_cfi", no_cfi},
    {"jit", jit},
    {"decoy", decoy},
    {"jit_decoy", jit_decoy},
    {"bare_leaf", bare_leaf},
    {"inexpressible", inexpressible},
    {"below_sp", below_sp},
};

int main(int argc, char** argv) {
    if (argc < 2) {
        fputs("usage: stacks SHAPE[,SHAPE...] [CPU-MILLISECONDS]\n", stderr);
        return 2;
    }
    if (argc > 2) {
        milliseconds = strtol(argv[2], NULL, 10);
        rounds = milliseconds == 0 ? 1 : rounds;
    }
    int ran = 0;
    for (char* name = strtok(argv[1], ","); name != NULL; name = strtok(NULL, ",")) {
        for (size_t i = 0; i < sizeof shapes / sizeof shapes[0]; i++) {
            if (strcmp(name, shapes[i].name) == 0) {
                began = -1;
                prctl(PR_SET_NAME, name);
                shapes[i].run();
                ran++;
            }
        }
    }
    return ran == 0;
}
