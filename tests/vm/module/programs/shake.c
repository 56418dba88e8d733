// SPDX-License-Identifier: GPL-2.0-or-later
// Random calls on /dev/dcprof, mostly nearly right: shake SEED STEPS. Builds for 64 and 32 bits.
// Two threads share the descriptors, and a third is sampled on a stack of nonsense. The kernel must
// survive, give only the documented errors, and keep its counts.
#define _FILE_OFFSET_BITS 64
#include <dcprof.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unwind/rows.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum { PAGE = 4096, NR_FDS = 3, NR_CALLS = 12, MAX_ROWS = 64 };

static int fds[NR_FDS];
static _Atomic __u32 last_cookie = DCPROF_COOKIE_FIRST, last_handle = 1;
static _Atomic long successes[NR_CALLS], samples;
static long steps;
static char* edge;  // of a page with none after it
static unsigned long wild_stack[4 * PAGE];
static __thread unsigned seed;

static unsigned below(unsigned limit) {
    return (unsigned)rand_r(&seed) % limit;
}

static __u64 any_value(void) {
    const __u64 values[] = {0,
                            1,
                            -1,
                            7,
                            PAGE,
                            1U << 31,
                            -1U,
                            1ULL << 47,
                            1ULL << 63,
                            -PAGE,
                            0xffffffff81000000,
                            (uintptr_t)edge - below(64),
                            below(-1)};
    return values[below(COUNT(values))];
}

// spin_at(sp, fp) counts down with these in its registers, and has no signal handlers to fear.
static void spin_at(unsigned long sp, unsigned long fp) {
    unsigned long rounds = 100000;
#if defined(__x86_64__)
    __asm__ volatile(
        "xchg %0, %%rsp; xchg %1, %%rbp; 1: dec %2; jnz 1b; mov %0, %%rsp; mov %1, %%rbp"
        : "+r"(sp), "+r"(fp), "+r"(rounds));
#elif defined(__i386__)
    __asm__ volatile(
        "xchg %0, %%esp; xchg %1, %%ebp; 1: dec %2; jnz 1b; mov %0, %%esp; mov %1, %%ebp"
        : "+r"(sp), "+r"(fp), "+r"(rounds));
#else
    __asm__ volatile(
        "mov x9, sp; mov x10, x29; mov sp, %1; mov x29, %2; 1: subs %0, %0, #1; b.ne 1b;"
        "mov sp, x9; mov x29, x10"
        : "+r"(rounds)
        : "r"(sp), "r"(fp)
        : "x9", "x10", "cc");
#endif
}

static unsigned long wild_word(void) {
    switch (below(8)) {
    case 0:
        return any_value();
    case 1:
    case 2:
    case 3:
        return (uintptr_t)spin_at + below(512);
    default:
        return (uintptr_t)&wild_stack[below(COUNT(wild_stack))];
    }
}

static void* run_wild(void* first_seed) {
    seed = (uintptr_t)first_seed;
    for (;;) {
        for (int i = 0; i < 256; i++) {
            wild_stack[below(COUNT(wild_stack))] = wild_word();
        }
        spin_at(wild_word(), wild_word());
    }
    return NULL;
}

union argument {
    __u32 words[256];
    struct dcprof_info info;
    struct dcprof_config config;
    struct dcprof_stats stats;
    struct dcprof_lookup lookup;
    struct dcprof_cookie_op cookie;
    struct dcprof_rows_add add;
    struct dcprof_rows_op rows;
};

static struct dcprof_config make_config(void) {
    static __thread struct dcprof_event events[2];
    static __thread __u32 ids[2];

    ids[0] = getpid();
    ids[1] = getpid() + below(4);
    for (int i = 0; i < 2; i++) {
        events[i] = (struct dcprof_event){.type = below(8) ? PERF_TYPE_SOFTWARE : below(12),
                                          .config = below(8) ? 0 : below(12),
                                          .flags = 1 + below(3),
                                          .period = 4000000 + below(4000000)};
    }
    return (struct dcprof_config){.size = sizeof(struct dcprof_config),
                                  .events = (uintptr_t)events,
                                  .nr_events = 1 + below(2),
                                  .event_size = sizeof(events[0]),
                                  .filter = below(DCPROF_FILTER_USER + 1),
                                  .ids = (uintptr_t)ids,
                                  .nr_ids = 1 + below(2),
                                  .pid = getpid(),
                                  .call_graph = below(2) ? DCPROF_CALL_GRAPH_ROWS : below(3),
                                  .max_frames = below(2) ? below(8) : 0,
                                  .stack_bytes = below(20000),
                                  .ring_bytes = PAGE << below(7),
                                  .watermark = below(PAGE)};
}

// Valid rows with senseless rules, over the start of a file. Now and then one byte is wrong.
static struct dcprof_rows_add make_rows(void) {
    static __thread struct dcprof_unwind_row rows[MAX_ROWS];
    const unsigned count = below(MAX_ROWS);
    const bool x86 = sizeof(long) == 4 || !getenv("DRIVE_CYCLES");

    for (unsigned i = 0, start = 0; i < count; i++, start += 1 + below(2048)) {
        const unsigned rule = below(DCPROF_RULE_COUNT);
        const bool x86_only = rule >= DCPROF_RULE_INDIRECT && rule <= DCPROF_RULE_PLT;
        rows[i] = (struct dcprof_unwind_row){
            .start = start,
            .cfa_offset = below(8) ? 8 + 8 * (int)below(8) : 1 + (int)below(1U << 30),
            .ra_offset = rule == DCPROF_RULE_LINK ? (int)below(16) : -8 * (int)below(4),
            .rule = i == count - 1 || (x86_only && !x86) ? DCPROF_RULE_NONE : rule,
            .reg = below(16),
            .fp_slot = (__s8)below(256),
            .bx_slot = (__s8)(x86 ? below(256) : 0)};
    }
    if (below(4) == 0) {
        ((__u8*)rows)[below(sizeof(rows))] = below(256);
    }
    return (struct dcprof_rows_add){
        sizeof(struct dcprof_rows_add), 0, (uintptr_t)rows, count, sizeof(rows[0]), 0};
}

static void make_argument(unsigned long request, union argument* argument) {
    static __thread char path[PAGE];
    const __u64 cookie = last_cookie - below(last_cookie < 24 ? last_cookie : 8);

    memset(argument, 0, sizeof(*argument));
    switch (request) {
    case DCPROF_IOC_CONFIGURE:
        argument->config = make_config();
        break;
    case DCPROF_IOC_INFO:
    case DCPROF_IOC_STATS:
        argument->stats.size = sizeof(argument->stats);
        break;
    case DCPROF_IOC_LOOKUP:
        argument->lookup = (struct dcprof_lookup){32, 0, cookie, (uintptr_t)path, below(128)};
        break;
    case DCPROF_IOC_ROWS_ADD:
        argument->add = make_rows();
        break;
    case DCPROF_IOC_ROWS_BIND:
        argument->rows = (struct dcprof_rows_op){24, 0, 1 + below(last_handle), cookie};
        break;
    case DCPROF_IOC_ROWS_RELEASE:
        argument->rows = (struct dcprof_rows_op){24, 0, 1 + below(2 * last_handle), 0};
        break;
    case DCPROF_IOC_START:
        argument->words[0] = sizeof(struct dcprof_start);
        break;
    default:
        argument->cookie = (struct dcprof_cookie_op){16, 0, cookie};
    }
}

static void check_error(const char* what, unsigned number) {
    const int known[] = {E2BIG,  EACCES, EAGAIN, EALREADY, EBUSY,      EFAULT, EINVAL, ENOENT,
                         ENOMEM, ENOSPC, ENOTTY, ENXIO,    EOPNOTSUPP, ERANGE, ESRCH,  EOVERFLOW};

    for (size_t i = 0; i < COUNT(known); i++) {
        if (errno == known[i]) {
            return;
        }
    }
    err(1, "%s %u", what, number);
}

static void random_ioctl(int fd) {
    const unsigned number = below(NR_CALLS + 1);
    const unsigned long request = DCPROF_IOC(number);
    union argument argument;
    void* pointer = &argument;

    // Most recordings should run for a while.
    if (request == DCPROF_IOC_STOP && below(8)) {
        return;
    }
    make_argument(request, &argument);
    const __u32 size = argument.words[0];
    if (below(4) == 0) {
        argument.words[below(size / 4)] = any_value() >> 32 * below(2);
    } else if (below(16) == 0) {
        const unsigned part = below(size + 1);
        pointer = below(2) ? memcpy(edge - part, &argument, part) : (void*)(uintptr_t)any_value();
    }

    const int result = ioctl(fd, request, pointer);
    if (result < 0) {
        check_error("ioctl", number);
        return;
    }
    successes[number]++;
    if (request == DCPROF_IOC_OPEN) {
        close(result);
    } else if (request == DCPROF_IOC_ROWS_ADD && argument.add.handle) {
        last_handle = argument.add.handle;
    }
}

// Maps anything; if that is the control area, moves the tails to the heads or anywhere.
static void random_mmap(int fd) {
    const off_t offset = below(2) ? 0 : (off_t)(below(4) ? below(80) : any_value()) * PAGE;
    const size_t length = below(2) ? PAGE : PAGE * below(100);
    const int protection = below(2) ? PROT_READ | PROT_WRITE : (int)below(8);
    struct dcprof_ring_control* area =
        mmap(NULL, length, protection, below(8) ? MAP_SHARED : MAP_PRIVATE, fd, offset);

    if (area == MAP_FAILED) {
        check_error("mmap", length);
        return;
    }
    for (int cpu = 0; cpu < 4 && (protection & PROT_WRITE); cpu++) {
        area[cpu].tail = below(8) ? area[cpu].head : area[cpu].head + (__u32)any_value();
        area[cpu].head = below(8) ? area[cpu].head : (__u32)any_value();
    }
    if (mremap(area, length, 2 * length, 0) != MAP_FAILED) {
        errx(1, "a mapping has grown");
    }
    munmap(area, length);
}

static void random_read(int fd) {
    struct dcprof_notice notices[8];
    const ssize_t size = read(fd, below(8) ? (char*)notices : edge - 8, below(sizeof(notices)));

    if (size < 0) {
        check_error("read", 0);
    } else if (notices[0].cookie > last_cookie) {
        last_cookie = notices[0].cookie;
    }
}

static int open_device(void) {
    const int fd = open(DCPROF_DEVICE, O_RDWR);
    if (fd < 0) {
        err(1, DCPROF_DEVICE);
    }
    return fd;
}

// Closes a descriptor under the other thread's feet, and checks its counts if it has stood still.
static void replace(int fd) {
    struct dcprof_stats before = {.size = sizeof(before)}, after = before;
    const int old = dup(fd), new = open_device();

    dup2(new, fd);
    close(new);
    if (below(2)) {
        ioctl(old, DCPROF_IOC_STOP, NULL);
        ioctl(old, DCPROF_IOC_STATS, &before);
        // The other thread may have been in START.
        const bool stopped = ioctl(old, DCPROF_IOC_STOP, NULL) == 0;
        ioctl(old, DCPROF_IOC_STATS, &after);
        if (stopped && before.taken == after.taken &&
            after.taken != after.kept + after.lost[0] + after.lost[1]) {
            errx(1, "%llu taken, but %llu kept", after.taken, after.kept);
        }
        samples += (long)after.kept;
    }
    close(old);
}

static void* shake(void* first_seed) {
    seed = (uintptr_t)first_seed;
    for (long step = 0; step < steps; step++) {
        const int fd = fds[below(NR_FDS)];
        const unsigned choice = below(400);

        if (choice == 0) {
            replace(fd);
        } else if (choice < 40) {
            random_mmap(fd);
        } else if (choice < 60) {
            random_read(fd);
        } else if (choice < 80) {
            poll(&(struct pollfd){.fd = fd, .events = (short)below(1 << 16)}, 1, (int)below(4));
        } else {
            random_ioctl(fd);
        }
    }
    return NULL;
}

int main(int argc, char** argv) {
    pthread_t wild, other;

    if (argc != 3) {
        errx(2, "usage: shake SEED STEPS");
    }
    const uintptr_t first_seed = 3 * strtoul(argv[1], NULL, 10);
    steps = strtol(argv[2], NULL, 10);
    edge = (char*)mmap(NULL, 2L * PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + PAGE;
    mprotect(edge, PAGE, PROT_NONE);
    for (int i = 0; i < NR_FDS; i++) {
        fds[i] = open_device();
    }

    if (pthread_create(&wild, NULL, run_wild, (void*)first_seed) ||
        pthread_create(&other, NULL, shake, (void*)(first_seed + 1))) {
        errx(1, "cannot start the threads");
    }
    shake((void*)(first_seed + 2));
    pthread_join(other, NULL);

    // Only a retired cookie can be forgotten, and there need be none.
    for (unsigned number = 0; number < NR_CALLS; number++) {
        if (!successes[number] && DCPROF_IOC(number) != DCPROF_IOC_FORGET) {
            errx(1, "ioctl %u never succeeded", number);
        }
    }
    printf("%ld recordings, %ld samples\n", (long)successes[_IOC_NR(DCPROF_IOC_START)],
           (long)samples);
    return samples == 0;
}
