// SPDX-License-Identifier: GPL-2.0-or-later
// Cases that try to make the module name a wrong file or offset. Each holds for every value of
// the module's debug parameter.
#include <limits.h>
#include <linux/io_uring.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

#include "harness.h"

// Two programs at one address exec each other. Where either runs, the other has padding.
static void check_execs(const char* count) {
    const char *low = fetch_workload("drive-hop-low"), *high = fetch_workload("drive-hop-high");
    struct session* session = session_begin(DCPROF_CALL_GRAPH_FP);
    const __u64 padding = 0xccccccccccccccccULL;
    size_t in_exec = 0, checked = 0;

    const pid_t child = fork();
    if (child == 0) {
        execl(low, low, high, count, NULL);
        _exit(1);
    }
    await_child(child);
    session_stop(session);

    EACH_SAMPLE(sample, session) {
        const struct dcprof_frame* leaf = frames_of(sample);
        if (sample->end == DCPROF_END_IN_EXEC) {
            COMPARE(sample->nr_user, ==, 0);
            in_exec++;
        } else if (sample->nr_user && is_file(leaf) && strstr(sample->task.comm, "-hop-")) {
            EXPECT(!cookie_has_bytes(session->fd, leaf->cookie, DCPROF_PLACE_OFFSET(leaf->place),
                                     &padding, sizeof(padding)));
            checked++;
        }
    }
    COMPARE(in_exec, >, 0);
    COMPARE(checked, >, 0);
}

CASE(exec_window) {
    check_execs("60");
}

CASE(exec_that_fails_late) {
    check_execs("-150");
}

static void* churn(void* unused) {
    for (;;) {
        munmap(mmap(NULL, 1 << 16, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0),
               1 << 16);
    }
    return unused;
}

// Takes a new file away as soon as a sample in it waits for the worker. On a slow machine nothing
// else is quick enough to come between the two.
static void outrun_worker(struct session* session, char* place, size_t offset) {
    for (int round = 0; stats_of(session->fd).unresolved[DCPROF_UNRESOLVED_CHANGED] == 0; round++) {
        const int fd = memfd_create("0", 0);

        COMPARE(round, <, 200);
        write_code(fd, LOOP, offset);
        map_code(fd, place);
        const __u64 deferred = stats_of(session->fd).deferred;
        for (int turn = 0; turn < 100 && stats_of(session->fd).deferred == deferred; turn++) {
            ((void (*)(long))(place + offset))(100000);
        }
        EXPECT(mmap(place, CODE_FILE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
                    0) == place);
        close(fd);
    }
}

// New files keep taking each other's place, with their loops at two offsets, while another thread
// keeps the mmap lock busy.
CASE(swapped_mappings) {
    static const size_t offsets[] = {PAGE + 64, PAGE + 512};
    struct session* session = session_begin(DCPROF_CALL_GRAPH_NONE);
    char* place = mmap(NULL, CODE_FILE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    size_t named = 0, unnamed = 0;
    pthread_t thread;

    // Without the churn, the module remembers a mapping from one sample to the next.
    if (setting("CHURN", 1)) {
        COMPARE(pthread_create(&thread, NULL, churn, NULL), ==, 0);
    }
    for (int round = 0; round < 60; round++) {
        const int fd = memfd_create(round % 2 ? "1" : "0", 0);
        write_code(fd, LOOP, offsets[round % 2]);
        if (round % 4 < 2) {
            map_code(fd, place);
        } else {
            EXPECT(mremap(map_code(fd, NULL), CODE_FILE_BYTES, CODE_FILE_BYTES,
                          MREMAP_MAYMOVE | MREMAP_FIXED, place) == place);
        }
        close(fd);
        run_loop(place + offsets[round % 2], round % 5 ? 2 : 20);
    }
    if (get_parameter("debug") & DEBUG_DELAY) {
        outrun_worker(session, place, offsets[0]);
    }
    session_stop(session);

    EACH_SAMPLE(sample, session) {
        const struct dcprof_frame* leaf = leaf_in(sample, place, CODE_FILE_BYTES);
        if (leaf && is_file(leaf)) {
            const int which = strcmp(cookie_name(session->fd, leaf->cookie), "memfd:1") == 0;
            EXPECT(DCPROF_PLACE_OFFSET(leaf->place) - offsets[which] < CODE_BYTES);
            named++;
        } else if (leaf) {
            COMPARE(DCPROF_PLACE_KIND(leaf->place), ==, DCPROF_FRAME_UNRESOLVED);
            unnamed++;
        }
    }
    __u64 counted = 0;
    for (int reason = 0; reason < DCPROF_NR_UNRESOLVED; reason++) {
        counted += session->stats.unresolved[reason];
    }
    COMPARE(counted, >=, unnamed);
    COMPARE(named, >, 20);
    EXPECT(session->stats.by_page > 0 || !setting("CHURN", 1));
    if (get_parameter("debug") & DEBUG_DELAY) {
        COMPARE(session->stats.deferred, >, 0);
        COMPARE(session->stats.unresolved[DCPROF_UNRESOLVED_CHANGED], >, 0);
    }
}

static int pipes[2][2];
static int side;

static __u64 marker_of(int which) {
    return 0x5ec2e70000000001ULL * (__u64)(which + 2);
}

static void ping_pong(void) {
    volatile __u64 marker = marker_of(side);
    char ball = 0;

    for (int round = 0; round < 1500; round++) {
        COMPARE(side ? read(pipes[0][0], &ball, 1) : write(pipes[0][1], &ball, 1), ==, 1);
        COMPARE(side ? write(pipes[1][1], &ball, 1) : read(pipes[1][0], &ball, 1), ==, 1);
    }
    COMPARE(marker, ==, marker_of(side));
}

static pid_t start_player(int which, void* place) {
    const char* name = which ? "player1" : "player0";
    const pid_t child = fork();

    if (child == 0) {
        side = which;
        prctl(PR_SET_NAME, name);
        map_code(create_code(name, CALL, 0), place);
        ((void (*)(void (*)(void)))place)(ping_pong);
        _exit(0);
    }
    return child;
}

// Returns how often the sample shows its own player's file or marker.
static size_t check_player(int fd, const struct dcprof_sample* sample, const char* place) {
    const int which = sample->task.comm[strlen("player")] - '0';
    const struct dcprof_stack* stack = stack_of(sample);
    size_t own = 0;

    for (int i = 0; i < sample->nr_user; i++) {
        const struct dcprof_frame* frame = &frames_of(sample)[i];
        if (is_file(frame) && frame->address - (uintptr_t)place < PAGE) {
            COMPARE(strcmp(cookie_name(fd, frame->cookie), sample->task.comm), ==, 0);
            own++;
        }
    }
    for (size_t i = 0; stack && i < stack->nr_bytes / sizeof(__u64); i++) {
        const __u64 word = ((const __u64*)(stack + 1))[i];
        COMPARE(word, !=, marker_of(!which));
        own += word == marker_of(which);
    }
    return own;
}

// Two processes with the same layout take turns on one CPU.
CASE(context_switches) {
    struct session* sessions[] = {session_begin(DCPROF_CALL_GRAPH_FP),
                                  session_begin(DCPROF_CALL_GRAPH_ROWS)};
    char* place = mmap(NULL, CODE_FILE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    run_on_cpu(0);
    COMPARE(pipe(pipes[0]) || pipe(pipes[1]), ==, 0);
    const pid_t players[] = {start_player(0, place), start_player(1, place)};
    await_child(players[0]);
    await_child(players[1]);

    for (int i = 0; i < 2; i++) {
        size_t own = 0;
        session_stop(sessions[i]);
        EACH_SAMPLE(sample, sessions[i]) {
            if (strncmp(sample->task.comm, "player", strlen("player")) == 0) {
                COMPARE(sample->task.pid, ==, players[sample->task.comm[6] - '0']);
                own += check_player(sessions[i]->fd, sample, place);
            }
        }
        COMPARE(own, >, 0);
    }
}

// An io_uring worker shares an mm and has stale user registers. An exiting task has no mm.
CASE(tasks_without_user_stack) {
    struct session* session = session_begin(DCPROF_CALL_GRAPH_FP);
    struct io_uring_params parameters = {.flags = IORING_SETUP_SQPOLL, .sq_thread_idle = 150};
    const long ring = syscall(SYS_io_uring_setup, 4, &parameters);
    size_t workers = 0, exiting = 0;

    COMPARE(ring, >=, 0);
    for (int round = 0; workers < 10 || exiting < 10; round++) {
        COMPARE(round, <, 5000);
        syscall(SYS_io_uring_enter, ring, 0, 0, IORING_ENTER_SQ_WAKEUP, NULL, 0);
        const pid_t child = fork();
        if (child == 0) {
            _exit(0);
        }
        await_child(child);

        size_t next = session->nr_samples;
        for (session_drain(session); next < session->nr_samples; next++) {
            const struct dcprof_sample* sample = session->samples[next];
            if (strncmp(sample->task.comm, "iou-", 4) == 0) {
                COMPARE(sample->nr_user, ==, 0);
                workers++;
            } else {
                exiting += sample->end == DCPROF_END_NO_USER;
            }
        }
    }
    session_stop(session);
}

// Returns how many frames it has compared with this process's memory.
static size_t check_bytes(const struct session* session) {
    size_t checked = 0;

    EACH_SAMPLE(sample, session) {
        const struct dcprof_frame* leaf = frames_of(sample);
        if (sample->nr_user && is_file(leaf)) {
            EXPECT(cookie_has_bytes(session->fd, leaf->cookie, DCPROF_PLACE_OFFSET(leaf->place),
                                    (const void*)(uintptr_t)leaf->address, 4));
            checked++;
        }
    }
    return checked;
}

static size_t count_leaves(const struct session* session, const void* start, size_t size,
                           enum dcprof_frame_kind kind, __u64 offset) {
    size_t count = 0;

    EACH_SAMPLE(sample, session) {
        const struct dcprof_frame* leaf = leaf_in(sample, start, size);
        if (leaf && DCPROF_PLACE_KIND(leaf->place) != DCPROF_FRAME_UNRESOLVED) {
            COMPARE(DCPROF_PLACE_KIND(leaf->place), ==, kind);
            COMPARE(DCPROF_PLACE_OFFSET(leaf->place), ==,
                    kind == DCPROF_FRAME_ANON ? 0 : offset + leaf->address - (uintptr_t)start);
            count++;
        }
    }
    return count;
}

CASE(offsets) {
    enum { AT = 2 * PAGE + 320, HUGE = 2 << 20 };
    const int file = create_code("lib", LOOP, AT);
    const char* vdso = (const char*)getauxval(AT_SYSINFO_EHDR);
    const int code = PROT_READ | PROT_EXEC;

    const char* shifted = mmap(NULL, 2L * PAGE, code, MAP_PRIVATE, file, PAGE);
    char* split = map_code(file, NULL);
    COMPARE(mprotect(split + PAGE, PAGE, PROT_READ), ==, 0);
    char* jit = mmap(NULL, PAGE, code | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(jit, split + AT, CODE_BYTES);
    __builtin___clear_cache(jit, jit + CODE_BYTES);

    // A page in the middle of a large folio.
    COMPARE(unshare(CLONE_NEWNS) || mkdir("huge", 0755), ==, 0);
    COMPARE(mount("huge", "huge", "tmpfs", 0, "huge=always") == 0 || errno == EINVAL, ==, true);
    const int large = open("huge/lib", O_RDWR | O_CREAT, 0755);
    COMPARE(ftruncate(large, 2L * HUGE), ==, 0);
    COMPARE(pwrite(large, jit, CODE_BYTES, HUGE + AT), ==, CODE_BYTES);
    const char* folio = mmap(NULL, HUGE, code, MAP_SHARED, open("huge/lib", O_RDONLY), HUGE);

    struct session* session = session_begin(DCPROF_CALL_GRAPH_FP);
    run_loop(shifted + AT - PAGE, 40);
    run_loop(split + AT, 40);
    run_loop(folio + AT, 40);
    run_loop(jit, 40);
    FOR_TICKS(80) {
        for (int i = 0; i < 10000; i++) {
            clock_gettime(CLOCK_MONOTONIC_COARSE, &(struct timespec){0});
        }
    }
    session_stop(session);

    COMPARE(count_leaves(session, shifted, 2L * PAGE, DCPROF_FRAME_FILE, PAGE), >, 0);
    COMPARE(count_leaves(session, split, CODE_FILE_BYTES, DCPROF_FRAME_FILE, 0), >, 0);
    COMPARE(count_leaves(session, folio, HUGE, DCPROF_FRAME_FILE, HUGE), >, 0);
    COMPARE(count_leaves(session, jit, PAGE, DCPROF_FRAME_ANON, 0), >, 0);
    COMPARE(count_leaves(session, vdso, PAGE, DCPROF_FRAME_VDSO, 0), >, 0);
    COMPARE(check_bytes(session), >, 0);
}
