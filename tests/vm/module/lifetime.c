// SPDX-License-Identifier: GPL-2.0-or-later
// Cases that load and unload the module themselves: killed readers, and failing allocations.
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <sys/fanotify.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "harness.h"

static const char* const cpu1_online = "/sys/devices/system/cpu/cpu1/online";

static long load_module(void) {
    static void* image;
    static struct stat status;

    if (!image) {
        const char* path = getenv("DCPROF_DEBUG_KO");
        EXPECT(path);
        const int fd = open(path, O_RDONLY);
        COMPARE(fstat(fd, &status), ==, 0);
        image = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    }
    return syscall(SYS_init_module, image, status.st_size, "idle_ms=0");
}

// A worker may still hold a killed reader's memory, and so its mapping of a ring.
static void unload_module(void) {
    for (int attempt = 0; syscall(SYS_delete_module, "dcprof", O_NONBLOCK) != 0; attempt++) {
        COMPARE(errno, ==, EWOULDBLOCK);
        COMPARE(attempt, <, 20000);
        usleep(1000);
    }
}

// Says when it records, with rings mapped, rows bound and files pinned. Then it makes new files.
static pid_t start_reader(enum dcprof_call_graph call_graph, int ready) {
    const pid_t child = fork();
    if (child != 0) {
        return child;
    }
    struct session* session = session_open(call_graph);
    session->config.filter = DCPROF_FILTER_ALL;
    session->config.ring_bytes = 64 << 10;
    session->config.stack_bytes = 8 << 10;
    session->events[0].period = 4000000;
    session_configure(session);
    session_start(session);
    give_rows(session->fd, DCPROF_COOKIE_VDSO, NULL, 0);
    COMPARE(write(ready, "", 1), ==, 1);
    for (;;) {
        const int fd = memfd_create("code", 0);
        write_code(fd, LOOP, 0);
        run_loop(map_code(fd, NULL), 4);
        close(fd);
        session_discard(session);
    }
}

// $ROUNDS rounds, with one to three readers, and each of the module's paths in turn.
CASE(load_and_kill) {
    int ready[2];

    COMPARE(pipe(ready), ==, 0);
    for (long round = 0; round < setting("ROUNDS", 1); round++) {
        const int nr_readers = 1 + (int)(random() % 3);
        const bool hotplug = round % 8 == 0;
        pid_t readers[3];
        int status;

        COMPARE(load_module(), ==, 0);
        set_parameter("debug", (int)(random() % 8));
        for (int i = 0; i < nr_readers; i++) {
            readers[i] = start_reader(random() % 3, ready[1]);
        }
        // The others are killed wherever they have got to.
        COMPARE(read(ready[0], &(char[3]){0}, 3), >, 0);
        usleep(random() % 30000);
        if (hotplug) {
            write_text(cpu1_online, "0");
        }
        for (int i = 0; i < nr_readers; i++) {
            kill(readers[i], SIGKILL);
        }
        if (hotplug) {
            write_text(cpu1_online, "1");
        }
        for (int i = 0; i < nr_readers; i++) {
            COMPARE(waitpid(readers[i], &status, 0), >, 0);
            COMPARE(status, ==, SIGKILL);
        }
        unload_module();
        close(ready[0]);
        close(ready[1]);
        COMPARE(pipe(ready), ==, 0);
    }
}

// An open that waits for a fanotify listener holds the module's watch on that file.
CASE(unload_beside_fanotify) {
    const int listener = fanotify_init(FAN_CLASS_CONTENT, O_RDONLY);
    struct fanotify_event_metadata question;
    int go[2];

    COMPARE(pipe(go) || unshare(CLONE_NEWNS) || mkdir("disk", 0755), ==, 0);
    COMPARE(mount("disk", "disk", "tmpfs", 0, NULL) || load_module(), ==, 0);
    const pid_t opener = fork();
    if (opener == 0) {
        _exit(read(go[0], &(char){0}, 1) != 1 || open("disk/code", O_RDONLY) < 0);
    }
    set_parameter("stall_ms", 3600000);
    struct session* session = session_begin(DCPROF_CALL_GRAPH_NONE);
    cookie_name(session->fd, sample_code(session, create_code("disk/code", LOOP, 0), 0));
    COMPARE(fanotify_mark(listener, FAN_MARK_ADD | FAN_MARK_MOUNT, FAN_OPEN_PERM, AT_FDCWD, "disk"),
            ==, 0);
    COMPARE(write(go[1], "", 1), ==, 1);
    COMPARE(read(listener, &question, sizeof(question)), ==, sizeof(question));
    session_close(session);

    const pid_t unloader = fork();
    if (unloader == 0) {
        unload_module();
        _exit(0);
    }
    while (access(DCPROF_DEVICE, F_OK) == 0) {
        usleep(10000);
    }
    usleep(500000);
    const struct fanotify_response answer = {question.fd, FAN_ALLOW};
    COMPARE(write(listener, &answer, sizeof(answer)), ==, sizeof(answer));
    await_child(opener);
    await_child(unloader);
    usleep(500000);  // For the worker that frees marks.
}

// Makes this thread's nth allocation or user copy fail; 0 for none. Returns how many were still to
// go. The fault that is due can strike these very calls.
static int fail_nth(int nth) {
    static int fd;
    char text[16] = "";

    fd = fd ?: open("/proc/thread-self/fail-nth", O_RDWR);
    const int left = pread(fd, text, sizeof(text) - 1, 0) < 0 ? 1 : (int)strtol(text, NULL, 10);
    const int length = snprintf(text, sizeof(text), "%d", nth);
    EXPECT(write(fd, text, length) == length || write(fd, text, length) == length);
    return left;
}

// Runs the action once for each of its last fault sites, with that one failing. It returns 0 or
// errno.
static void fail_each_site(int (*action)(void), void (*undo)(void), int last) {
    enum { NEVER = 1 << 20 };
    int sites = 0, refusals = 0;

    // The first run fills caches.
    for (int run = 0; run < 2; run++) {
        fail_nth(NEVER);
        COMPARE(action(), ==, 0);
        sites = NEVER - fail_nth(0);
        undo();
    }
    for (int nth = sites > last ? sites - last : 1; nth <= sites; nth++) {
        fail_nth(nth);
        const int error = action();
        fail_nth(0);
        refusals += error != 0;
        COMPARE(error == ENOMEM || error == EFAULT ? 0 : error, ==, 0);
        undo();
    }
    printf("%d sites, %d refusals\n", sites, refusals);
    COMPARE(refusals, >, 0);
}

static int try_loading(void) {
    return load_module() ? errno : 0;
}

static void unload_if_loaded(void) {
    if (access("/sys/module/dcprof", F_OK) == 0) {
        unload_module();
    }
}

// The sites before the last ones are the kernel's loader's.
CASE(faults_in_loading) {
    fail_each_site(try_loading, unload_if_loaded, 60);
}

static struct {
    struct session* holder;
    __u64 cookie;
    int fd, file;
    void *control, *ring;
} trial;

static int try_everything(void) {
    const struct dcprof_unwind_row rows[] = {{.rule = DCPROF_RULE_OUTERMOST}, {.start = 64}};
    struct dcprof_config config = trial.holder->config;
    struct dcprof_start start = {.size = sizeof(start)};
    struct dcprof_stats stats = {.size = sizeof(stats)};
    struct dcprof_info info = {.size = sizeof(info)};
    char buffer[PATH_MAX];
    __u64 handle;

    config.ring_bytes = PAGE;
    config.max_frames = 1;
    trial.file = -1;
    trial.control = trial.ring = MAP_FAILED;
    const int fd = trial.fd = open(DCPROF_DEVICE, O_RDWR);
    if (fd < 0 || ioctl(fd, DCPROF_IOC_INFO, &info) || ioctl(fd, DCPROF_IOC_CONFIGURE, &config)) {
        return errno;
    }
    trial.control = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    trial.ring = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, (off_t)DCPROF_RING_OFFSET(&config, 0));
    trial.file = cookie_op(fd, DCPROF_IOC_OPEN, trial.cookie);
    const bool failed =
        trial.control == MAP_FAILED || trial.ring == MAP_FAILED || trial.file < 0 ||
        ioctl(fd, DCPROF_IOC_START, &start) || read(fd, buffer, sizeof(struct dcprof_notice)) < 0 ||
        dcprof_lookup_dcookie(fd, trial.cookie, buffer, sizeof(buffer)) < 0 ||
        add_rows(fd, rows, 2, &handle) || rows_op(fd, DCPROF_IOC_ROWS_BIND, handle, trial.cookie) ||
        rows_op(fd, DCPROF_IOC_ROWS_RELEASE, handle, 0) || ioctl(fd, DCPROF_IOC_STATS, &stats);
    return failed ? errno : 0;
}

static void undo_everything(void) {
    munmap(trial.control, PAGE);
    munmap(trial.ring, PAGE);
    close(trial.file);
    close(trial.fd);
}

CASE(faults_in_calls) {
    set_parameter("stall_ms", 3600000);
    trial.holder = session_begin(DCPROF_CALL_GRAPH_NONE);
    trial.cookie = sample_code(trial.holder, create_code("code", LOOP, 0), 0);
    session_stop(trial.holder);
    fail_each_site(try_everything, undo_everything, INT_MAX);
}

// The caller makes allocations fail in the kernel's threads, which name and watch the cookies and
// start the counters. A name may then be missing, but never the right bytes.
CASE(faults_in_workers) {
    size_t refused = 0, nameless = 0, named = 0;
    char path[PATH_MAX];

    while (!refused || nameless < 10 || named < 10) {
        struct session* session = session_open(DCPROF_CALL_GRAPH_NONE);
        session->config.ring_bytes = 1 << 20;
        COMPARE(ioctl(session->fd, DCPROF_IOC_CONFIGURE, &session->config), ==, 0);
        if (ioctl(session->fd, DCPROF_IOC_START, &(struct dcprof_start){.size = 16}) != 0) {
            COMPARE(errno, ==, ENOMEM);
        }
        if (stats_of(session->fd).counters_failed) {
            refused++;
            session_close(session);
            continue;
        }
        session_map(session);
        for (int i = 0; i < 10; i++) {
            const int file = memfd_create("code", 0);
            write_code(file, LOOP, 64);
            const __u64 cookie = sample_code(session, file, 64);
            close(file);
            EXPECT(has_loop_at(session->fd, cookie, 64));
            if (dcprof_lookup_dcookie(session->fd, cookie, path, sizeof(path)) < 0) {
                COMPARE(errno, ==, ENOMEM);
                nameless++;
            } else {
                COMPARE(strcmp(path, "/memfd:code"), ==, 0);
                named++;
            }
        }
        session_stop(session);
        session_close(session);
    }
}
