// SPDX-License-Identifier: GPL-2.0-or-later
// Cases for stack walks: frame pointers, forged stacks, uploaded rows and stack copies.
#include <time.h>
#include "harness.h"

// descend(levels, loop, rounds) recurses, keeping no frame pointer, and then calls loop(rounds).
// The labels are local, and arm64's linker gets those wrong in a GOT.
#pragma GCC visibility push(hidden)
void descend(long levels, const void* loop, long rounds);
extern const char descend_body[], descend_leave[], descend_end[];
// Calls the loop with the frame pointer at `record`.
void with_frame_pointer(long record, const void* loop, long rounds);
#pragma GCC visibility pop
enum { FRAME_BYTES = 48 };
#ifdef __aarch64__
enum { SP = DCPROF_UNWIND_ARM64_SP };
__asm__(
    ".text\n.p2align 4\n"
    "descend: str x30, [sp, #-48]!\n"
    "descend_body: subs x0, x0, #1\n b.eq 1f\n bl descend\n b 2f\n"
    "1: mov x0, x2\n blr x1\n"
    "2: ldr x30, [sp], #48\n"
    "descend_leave: ret\n"
    "descend_end:\n");
static const struct dcprof_unwind_row no_frame = {
    .rule = DCPROF_RULE_LINK, .reg = SP, .ra_offset = DCPROF_UNWIND_ARM64_LR};
static const struct dcprof_unwind_row with_frame = {
    .rule = DCPROF_RULE_SP, .cfa_offset = FRAME_BYTES, .ra_offset = -FRAME_BYTES};
#else
enum { SP = DCPROF_UNWIND_X86_64_SP };
__asm__(
    ".text\n.p2align 4\n"
    "descend: sub $40, %rsp\n"
    "descend_body: dec %rdi\n jz 1f\n call descend\n jmp 2f\n"
    "1: mov %rdx, %rdi\n call *%rsi\n"
    "2: add $40, %rsp\n"
    "descend_leave: ret\n"
    "descend_end:\n");
static const struct dcprof_unwind_row no_frame = {
    .rule = DCPROF_RULE_SP, .cfa_offset = 8, .ra_offset = -8};
static const struct dcprof_unwind_row with_frame = {
    .rule = DCPROF_RULE_SP, .cfa_offset = FRAME_BYTES, .ra_offset = -8};
#endif

extern const char __executable_start[];  // NOLINT(bugprone-reserved-identifier): the linker's

static __u32 offset_of(const void* code) {
    return (const char*)code - __executable_start;
}

static struct dcprof_unwind_row at(__u32 start, struct dcprof_unwind_row row) {
    row.start = start;
    return row;
}

static __u64 give_loop_rows(int fd, __u64 cookie) {
    const struct dcprof_unwind_row rows[] = {at(0, no_frame), {.start = CODE_BYTES}};
    return give_rows(fd, cookie, rows, 2);
}

// The rest of this program counts as outermost.
static __u64 give_own_rows(int fd, __u64 cookie, struct dcprof_unwind_row body) {
    const struct dcprof_unwind_row rows[] = {
        {.start = 0, .rule = DCPROF_RULE_OUTERMOST},
        at(offset_of(descend), no_frame),
        at(offset_of(descend_body), body),
        at(offset_of(descend_leave), no_frame),
        {.start = offset_of(descend_end), .rule = DCPROF_RULE_OUTERMOST},
        {.start = 1 << 30},
    };
    return give_rows(fd, cookie, rows, 6);
}

// A session, and a loop for leaves to fall in.
struct scene {
    struct session* session;
    const char* loop;
    __u64 loop_cookie, own_cookie;
    bool may_end_unresolved;
};

static struct scene set_scene(enum dcprof_call_graph call_graph) {
    const int file = create_code("loop", LOOP, 0);
    struct scene scene = {session_begin(call_graph), map_code(file, NULL), 0, 0, false};

    scene.loop_cookie = sample_code(scene.session, file, 0);
    EACH_SAMPLE(sample, scene.session) {
        scene.own_cookie = sample->task.exe ?: scene.own_cookie;
    }
    COMPARE(strcmp(cookie_name(scene.session->fd, scene.own_cookie), "drive"), ==, 0);
    return scene;
}

// Repeats the action until a new sample has its leaf in the loop, and returns that.
static const struct dcprof_sample* sample_during(const struct scene* scene,
                                                 void (*action)(long, const void*, long),
                                                 long argument) {
    struct session* session = scene->session;

    session_drain(session);
    size_t next = session->nr_samples;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    // One that has waited for a worker comes late, and its walk may have stopped at that frame.
    const __u64 begun = now.tv_sec * 1000000000ULL + now.tv_nsec;
    for (int round = 0;; round++) {
        COMPARE(round, <, 2000);
        action(argument, scene->loop, 1000000);
        for (session_drain(session); next < session->nr_samples; next++) {
            const struct dcprof_sample* sample = session->samples[next];
            if (leaf_in(sample, scene->loop, CODE_BYTES) && sample->end != DCPROF_END_SWITCHED &&
                sample->end != DCPROF_END_TIME && sample->time > begun &&
                (scene->may_end_unresolved || sample->end != DCPROF_END_UNRESOLVED)) {
                return sample;
            }
        }
    }
}

CASE(frame_pointers) {
    const struct scene scene = set_scene(DCPROF_CALL_GRAPH_FP);
    const struct dcprof_sample* sample = sample_during(&scene, recurse, 1500);
    const struct dcprof_frame* frames = frames_of(sample);

    // The loop keeps no frame, so its own caller is skipped.
    COMPARE(sample->nr_user, >, 1501);
    COMPARE(DCPROF_PLACE_FLAGS(frames[0].place) & DCPROF_FRAME_RETURN, ==, 0);
    for (int i = 1; i < 1500; i++) {
        COMPARE(frames[i].address, ==, frames[1].address);
        COMPARE(frames[i].cookie, ==, scene.own_cookie);
        COMPARE(DCPROF_PLACE_OFFSET(frames[i].place), ==, offset_of((void*)frames[i].address));
        EXPECT(DCPROF_PLACE_FLAGS(frames[i].place) & DCPROF_FRAME_RETURN);
    }
    COMPARE(frames[1500].address, !=, frames[1].address);

    sample = sample_during(&scene, recurse, 3000);
    COMPARE(sample->nr_user, ==, 2048);
    COMPARE(sample->end, ==, DCPROF_END_DEPTH);
}

#ifdef __aarch64__
__asm__(
    "with_frame_pointer: stp x29, x30, [sp, #-16]!\n mov x29, x0\n mov x0, x2\n blr x1\n"
    "ldp x29, x30, [sp], #16\n ret\n");
#else
__asm__(
    "with_frame_pointer: push %rbp\n mov %rdi, %rbp\n mov %rdx, %rdi\n call *%rsi\n"
    "pop %rbp\n ret\n");
#endif

CASE(forged_stacks) {
    const struct scene scene = set_scene(DCPROF_CALL_GRAPH_FP);
    char* hole = mmap(NULL, PAGE + CODE_FILE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const struct dcprof_sample* sample;
    volatile long record[2] = {(long)record, (long)scene.loop + 4};

    sample = sample_during(&scene, with_frame_pointer, (long)record);
    COMPARE(sample->nr_user, ==, 2);
    COMPARE(sample->end, ==, DCPROF_END_BAD_FRAME);

    // A return address in the hole just below a library is not the library's.
    map_code(create_code("above", LOOP, 0), hole + PAGE);
    munmap(hole, PAGE);
    const long not_code[] = {(long)hole + PAGE - 8, (long)hole + PAGE, (long)record, -4096};
    struct scene lenient = scene;
    lenient.may_end_unresolved = true;
    for (size_t i = 0; i < sizeof(not_code) / sizeof(not_code[0]); i++) {
        record[1] = not_code[i];
        sample = sample_during(&lenient, with_frame_pointer, (long)record);
        EXPECT(sample->nr_user == 1 ||
               DCPROF_PLACE_KIND(frames_of(sample)[1].place) == DCPROF_FRAME_UNRESOLVED);
        COMPARE(sample->end, !=, DCPROF_END_OUTERMOST);
    }

    sample = sample_during(&scene, with_frame_pointer, -4096);
    COMPARE(sample->end, ==, DCPROF_END_UNREADABLE);
    sample = sample_during(&scene, with_frame_pointer, 0);
    COMPARE(sample->end, ==, DCPROF_END_OUTERMOST);
}

CASE(kernel_chain) {
    struct session* session = session_begin(DCPROF_CALL_GRAPH_FP);
    const int zero = open("/dev/zero", O_RDONLY);
    static char buffer[1 << 20];
    size_t whole = 0;

    FOR_TICKS(100) {
        COMPARE(read(zero, buffer, sizeof(buffer)), ==, sizeof(buffer));
    }
    session_stop(session);
    EACH_SAMPLE(sample, session) {
        const __u64* chain = (const __u64*)((const char*)sample + sample->frames_at);
        for (int i = 0; i < sample->nr_kernel; i++) {
            COMPARE(chain[i], <, 0);
        }
        whole += sample->nr_kernel >= 4 && sample->nr_user >= 2 && is_file(frames_of(sample));
    }
    COMPARE(whole, >, session->nr_samples / 2);
}

CASE(rows_walk) {
    const struct scene scene = set_scene(DCPROF_CALL_GRAPH_ROWS);
    const int fd = scene.session->fd;

    give_loop_rows(fd, scene.loop_cookie);
    const __u64 handle = give_own_rows(fd, scene.own_cookie, with_frame);
    const struct dcprof_sample* sample = sample_during(&scene, descend, 2000);
    COMPARE(sample->nr_user, ==, 1 + 2000 + 1);
    COMPARE(sample->end, ==, DCPROF_END_OUTERMOST);
    EXPECT(!stack_of(sample));
    COMPARE(sample_during(&scene, descend, 2100)->end, ==, DCPROF_END_DEPTH);

    COMPARE(rows_op(fd, DCPROF_IOC_ROWS_RELEASE, handle, 0), ==, 0);
    COMPARE(sample_during(&scene, descend, 10)->end, ==, DCPROF_END_NO_ROWS);

    // A rule that is beyond the rows starts the reader at the leaf, with every register.
    give_own_rows(fd, scene.own_cookie,
                  (struct dcprof_unwind_row){.rule = DCPROF_RULE_INEXPRESSIBLE});
    sample = sample_during(&scene, descend, 10);
    COMPARE(sample->end, ==, DCPROF_END_COMPLEX_RULE);
    COMPARE(sample->nr_user, ==, 1);
    COMPARE(stack_of(sample)->regs_known & 0xffff, ==, 0xffff);

    // No rows at all: by frame pointer.
    give_rows(fd, scene.own_cookie, NULL, 0);
    sample = sample_during(&scene, recurse, 100);
#ifdef __aarch64__
    // A frame record does not give sp here, so at libc, which has no rows, the reader starts over.
    EXPECT(sample->end == DCPROF_END_NO_ROWS && sample->nr_user == 1 && stack_of(sample));
#else
    COMPARE(sample->nr_user, >, 100);
#endif
}

CASE(anonymous_rows) {
    struct scene scene = set_scene(DCPROF_CALL_GRAPH_ROWS);
    const int fd = scene.session->fd;
    char* code =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    EXPECT(code != MAP_FAILED);
    memcpy(code, scene.loop, CODE_BYTES);
    __builtin___clear_cache(code, code + CODE_BYTES);
    scene.loop = code;
    give_own_rows(fd, scene.own_cookie, with_frame);
    EXPECT(!stack_of(sample_during(&scene, with_frame_pointer, 0)));

    const __u64 handle = give_rows(fd, DCPROF_COOKIE_ANON, NULL, 0);
    const struct dcprof_sample* sample = sample_during(&scene, with_frame_pointer, 0);
    COMPARE(sample->end, ==, DCPROF_END_NO_ROWS);
    COMPARE(sample->nr_user, ==, 1);
    EXPECT(stack_of(sample));

    COMPARE(rows_op(fd, DCPROF_IOC_ROWS_RELEASE, handle, 0), ==, 0);
    EXPECT(!stack_of(sample_during(&scene, with_frame_pointer, 0)));
}

static void below_large_array(long levels, const void* loop, long rounds) {
    char untouched[128 << 10];
    const uintptr_t aligned = ((uintptr_t)untouched + PAGE) & -(uintptr_t)PAGE;

    madvise((void*)aligned, 64 << 10, MADV_DONTNEED);
    descend(levels, loop, rounds);
    __asm__ volatile("" : : "r"(untouched) : "memory");
}

static void check_copy(const struct scene* scene, const struct dcprof_sample* sample, int levels) {
    const struct dcprof_stack* stack = stack_of(sample);
    __u64 caller = 0;
    bool mapped = false;

    // The walk has got as far as the first frame of this program.
    COMPARE(sample->end, ==, DCPROF_END_NO_ROWS);
    COMPARE(sample->nr_user, ==, 2);
    EXPECT(stack && (stack->regs_known >> SP & 1));
    COMPARE(stack->flags & (DCPROF_STACK_CUT | DCPROF_STACK_TRIMMED), ==, 0);

    const char* cfa = (const char*)stack + stack->size + (stack->regs[SP] - stack->base);
    for (int i = 1; i < levels; i++) {
        cfa += FRAME_BYTES;
        memcpy(&caller, cfa + with_frame.ra_offset, sizeof(caller));
        EXPECT(caller > (uintptr_t)descend && caller < (uintptr_t)descend_end);
    }
    for (__u32 i = 0; i < stack->nr_mappings; i++) {
        const struct dcprof_mapping* mapping = &mappings_of(stack)[i];
        if (caller >= mapping->start && caller < mapping->end) {
            COMPARE(mapping->cookie, ==, scene->own_cookie);
            COMPARE(DCPROF_PLACE_OFFSET(mapping->place), ==, offset_of((void*)mapping->start));
            mapped = true;
        }
    }
    EXPECT(mapped);
}

CASE(stack_copy) {
    // The search of the largest copy for mappings takes a million instructions.
    setenv("PERIOD", "4000000", 0);
    const struct scene scene = set_scene(DCPROF_CALL_GRAPH_ROWS);
    const struct dcprof_sample* sample;

    give_loop_rows(scene.session->fd, scene.loop_cookie);
    sample = sample_during(&scene, descend, 100);
    check_copy(&scene, sample, 100);
    COMPARE(stack_of(sample)->nr_bytes, <, 100 * FRAME_BYTES + PAGE);

    sample = sample_during(&scene, below_large_array, 100);
    check_copy(&scene, sample, 100);
    COMPARE(stack_of(sample)->nr_bytes, >, 128 << 10);
    COMPARE(__builtin_popcountll(stack_of(sample)->holes), >=, 16);

    sample = sample_during(&scene, descend, 6000);
    COMPARE(stack_of(sample)->nr_bytes, ==, scene.session->config.stack_bytes);
    EXPECT(stack_of(sample)->flags & DCPROF_STACK_CUT);

    // Too many mappings to list.
    for (int i = 0; i < 300; i++) {
        EXPECT(mmap(NULL, PAGE, i % 2 ? PROT_EXEC : PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1,
                    0) != MAP_FAILED);
    }
    check_copy(&scene, sample_during(&scene, descend, 100), 100);
}

CASE(copies_trimmed_before_samples_lost) {
    struct session* session = session_open(DCPROF_CALL_GRAPH_ROWS);
    const char* loop = map_code(create_code("loop", LOOP, 0), NULL);

    run_on_cpu(0);
    session->config.ring_bytes = 256 << 10;
    session_configure(session);
    session_start(session);
    while (stats_of(session->fd).stacks_trimmed < 10) {
        descend(1000, loop, 1000000);
    }
    session_stop(session);
    COMPARE(session->stats.stack_copies, >, 0);
    COMPARE(session->stats.lost[DCPROF_LOST_RING_FULL], ==, 0);
}

CASE(bad_rows) {
    const int fd = open(DCPROF_DEVICE, O_RDWR);
    const struct dcprof_unwind_row falling[] = {at(8, no_frame), {.start = 4}};
    const struct dcprof_unwind_row unknown[] = {{.rule = 200}, {.start = 4}};
    enum { MANY = 40000 };
    static struct dcprof_unwind_row many[MANY];
    __u64 handle, second;

    FAILS_WITH(add_rows(fd, falling, 2, &handle), EINVAL);
    FAILS_WITH(add_rows(fd, unknown, 2, &handle), EINVAL);
    FAILS_WITH(add_rows(fd, NULL, 2, &handle), EFAULT);
    FAILS_WITH(add_rows(fd, many, ~0U, &handle), ENOSPC);
    COMPARE(stats_of(fd).rows_bytes, ==, 0);

    set_parameter("rows_mb", 1);
    for (__u32 i = 0; i < MANY; i++) {
        many[i].start = i;
    }
    COMPARE(add_rows(fd, many, MANY, &handle), ==, 0);
    FAILS_WITH(add_rows(fd, many, MANY, &second), ENOSPC);
    FAILS_WITH(rows_op(fd, DCPROF_IOC_ROWS_BIND, handle, 12345), EINVAL);
    FAILS_WITH(rows_op(fd, DCPROF_IOC_ROWS_BIND, handle + 1, DCPROF_COOKIE_VDSO), EINVAL);
    COMPARE(rows_op(fd, DCPROF_IOC_ROWS_BIND, handle, DCPROF_COOKIE_VDSO), ==, 0);
    COMPARE(rows_op(fd, DCPROF_IOC_ROWS_RELEASE, handle, 0), ==, 0);
    FAILS_WITH(rows_op(fd, DCPROF_IOC_ROWS_RELEASE, handle, 0), EINVAL);
    COMPARE(add_rows(fd, many, MANY, &second), ==, 0);
}

CASE(process_of_32_bits) {
    struct session* session = session_begin(DCPROF_CALL_GRAPH_ROWS);
    const char* program = fetch_workload("spin32");
    size_t deep = 0, in_vdso = 0;

    const pid_t child = fork();
    if (child == 0) {
        execl(program, program, NULL);
        _exit(1);
    }
    await_child(child);
    session_stop(session);
    EACH_SAMPLE(sample, session) {
        if (sample->flags & DCPROF_SAMPLE_32BIT) {
            COMPARE(sample->task.pid, ==, child);
            deep += sample->nr_user > 50;
            in_vdso += DCPROF_PLACE_KIND(frames_of(sample)->place) == DCPROF_FRAME_VDSO32;
        }
    }
    COMPARE(deep, >, 0);
    COMPARE(in_vdso, >, 0);
}
