// SPDX-License-Identifier: GPL-2.0-or-later
// Cases that load the module heavily: storms at the highest rate, and floods of files and
// processes.
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "harness.h"

static const char* hop;

static void fork_once(void) {
    const pid_t child = fork();
    if (child == 0) {
        _exit(0);
    }
    await_child(child);
}

static void exec_once(void) {
    const pid_t child = vfork();  // NOLINT(clang-analyzer-security.insecureAPI.vfork): for speed
    if (child == 0) {
        execl(hop, hop, NULL);
        _exit(1);
    }
    await_child(child);
}

static void rename_once(void) {
    close(create_code("next", LOOP, 0));
    COMPARE(rename("next", "lib"), ==, 0);
}

static void map_once(void) {
    const int fd = open("lib", O_RDONLY);
    char* code = map_code(fd, NULL);

    close(fd);
    ((void (*)(long))code)(20000);
    munmap(code, CODE_FILE_BYTES);
}

struct storm {
    void (*once)(void);
    _Atomic long count;
};

static void* blow(void* argument) {
    for (struct storm* storm = argument;; storm->count++) {
        storm->once();
    }
    return NULL;
}

// Four threads of one process fork, exec, map and rename, until each has done so $ROUNDS times.
static pid_t start_storms(void) {
    static struct storm storms[] = {
        {fork_once, 0}, {exec_once, 0}, {map_once, 0}, {rename_once, 0}};
    const pid_t child = fork();
    pthread_t thread;

    if (child != 0) {
        return child;
    }
    unlink("next");  // The last storm may have ended before a rename.
    for (int i = 0; i < 4; i++) {
        COMPARE(pthread_create(&thread, NULL, blow, &storms[i]), ==, 0);
    }
    for (int i = 0; i < 4; i++) {
        while (storms[i].count < setting("ROUNDS", 1)) {
            usleep(20000);
        }
    }
    _exit(0);
}

// $NMI says whether the event must come as one.
CASE(storms) {
    hop = fetch_workload("drive-hop-low");
    rename_once();

    for (int call_graph = 0; call_graph <= DCPROF_CALL_GRAPH_ROWS; call_graph++) {
        struct session* session = session_open(call_graph);
        const struct dcprof_stats* stats = &session->stats;
        int status = -1;

        session->config.filter = DCPROF_FILTER_ALL;
        session->config.ring_bytes = 256 << 10;
        session->config.stack_bytes = 16 << 10;
        session_configure(session);
        const pid_t child = start_storms();
        session_start(session);
        while (waitpid(child, &status, WNOHANG) == 0) {
            session_discard(session);
            usleep(20000);
        }
        COMPARE(status, ==, 0);
        session_stop(session);

        printf("%llu taken, %llu kept, %llu by page, %llu deferred, %llu NMIs, %llu throttles\n",
               stats->taken, stats->kept, stats->by_page, stats->deferred, stats->nmis,
               stats->throttles);
        COMPARE(stats->kept, >, 0);
        COMPARE(stats->nmis, ==, setting("NMI", 0) ? stats->taken : 0);
        session_close(session);
    }
}

static unsigned long free_blocks(void) {
    struct statvfs status;
    COMPARE(statvfs("disk", &status), ==, 0);
    return status.f_bfree;
}

// Makes a file, runs it until the timer has fired, and deletes it.
static void run_and_delete(const char* page, int timer) {
    const int fd = open("disk/program", O_RDWR | O_CREAT | O_EXCL, 0755);
    __u64 expiries = 0;

    COMPARE(write(fd, page, CODE_BYTES), ==, CODE_BYTES);
    char* code = map_code(fd, NULL);
    ((void (*)(long))code)(1);
    EXPECT(read(timer, &expiries, sizeof(expiries)) > 0 || errno == EAGAIN);
    do {
        ((void (*)(long))code)(30000);
    } while (read(timer, &expiries, sizeof(expiries)) < 0);
    COMPARE(munmap(code, CODE_FILE_BYTES) || close(fd) || unlink("disk/program"), ==, 0);
}

// A reader is stopped while $FILES files run and are deleted. The pins reach their cap, and if
// there are enough files, the names reach theirs.
CASE(flood_of_files) {
    enum { PERIOD = 200000 };
    const char* page = map_code(create_code("loop", LOOP, 0), NULL);
    const int fd = open(DCPROF_DEVICE, O_RDWR), timer = start_timer(PERIOD);
    struct dcprof_info info = {.size = sizeof(info)};
    const long files = setting("FILES", 1);
    __u64 most_pins = 0;
    int status;

    COMPARE(ioctl(fd, DCPROF_IOC_INFO, &info) || unshare(CLONE_NEWNS) || mkdir("disk", 0755), ==,
            0);
    COMPARE(mount("disk", "disk", "tmpfs", 0, "size=1g"), ==, 0);
    const unsigned long empty = free_blocks();
    set_parameter("stall_ms", 3600000);
    run_on_cpu(0);

    const pid_t reader = fork();
    if (reader == 0) {
        struct session* session = session_open(DCPROF_CALL_GRAPH_NONE);
        session->events[0].flags = DCPROF_EVENT_USER;
        session->events[0].period = PERIOD;
        session->config.pid = getppid();
        session->config.ring_bytes = 128 << 20;
        session_configure(session);
        session_start(session);
        raise(SIGSTOP);
        _exit(1);
    }
    COMPARE(waitpid(reader, &status, WUNTRACED), ==, reader);
    EXPECT(WIFSTOPPED(status));

    for (long file = 0; file < files; file++) {
        run_and_delete(page, timer);
        if (file % 256 == 0) {
            const struct dcprof_stats stats = stats_of(fd);
            COMPARE(stats.pins, <=, info.max_pins);
            COMPARE(stats.cookies, <=, info.max_cookies);
            most_pins = stats.pins > most_pins ? stats.pins : most_pins;
        }
        if (file == info.max_pins * 3 / 2) {
            COMPARE(most_pins, ==, info.max_pins);
            COMPARE(free_blocks(), <, empty - info.max_pins / 2);
            set_parameter("stall_ms", 500);
        }
    }
    COMPARE(most_pins, ==, info.max_pins);
    if (files > info.max_cookies * 3 / 2) {
        COMPARE(stats_of(fd).cookies, ==, info.max_cookies);
    }

    set_parameter("stall_ms", 3600000);
    COMPARE(close(fd) || kill(reader, SIGKILL), ==, 0);
    COMPARE(waitpid(reader, &status, 0), ==, reader);
    COMPARE(free_blocks(), ==, empty);
    COMPARE(umount("disk"), ==, 0);
}

// $PROCESSES processes do the same work in one file as their parent does in another, each in less
// than a period. Counters that restarted with each process would miss them.
CASE(flood_of_processes) {
    const char* loops[] = {map_code(create_code("parent", LOOP, 0), NULL),
                           map_code(create_code("child", LOOP, 0), NULL)};
    struct session* session = session_begin(DCPROF_CALL_GRAPH_NONE);
    size_t counts[2] = {0, 0}, unnamed = 0;

    run_on_cpu(0);
    for (long process = setting("PROCESSES", 1); process > 0; process--) {
        const long rounds = 50000 + random() % 100000;
        const pid_t child = vfork();  // NOLINT(clang-analyzer-security.insecureAPI.vfork)
        if (child == 0) {
            ((void (*)(long))loops[1])(rounds);  // NOLINT(clang-analyzer-unix.Vfork)
            _exit(0);
        }
        await_child(child);
        ((void (*)(long))loops[0])(rounds);
        session_drain(session);
    }
    session_stop(session);

    EACH_SAMPLE(sample, session) {
        for (int i = 0; i < 2; i++) {
            const struct dcprof_frame* leaf = leaf_in(sample, loops[i], CODE_BYTES);
            counts[i] += leaf != NULL;
            unnamed += leaf && !is_file(leaf);
            EXPECT(!leaf || (sample->task.pid == (__u32)getpid()) == (i == 0));
        }
    }
    printf("%zu in the parent, %zu in its children, %zu unnamed, %llu lost\n", counts[0], counts[1],
           unnamed, session->stats.taken - session->stats.kept);
    COMPARE(session->stats.kept, ==, session->stats.taken);
    COMPARE(1000 * unnamed, <=, counts[0] + counts[1]);
    COMPARE(100 * counts[1] / (counts[0] + counts[1]), >=, 45);
    COMPARE(100 * counts[0] / (counts[0] + counts[1]), >=, 45);
}
