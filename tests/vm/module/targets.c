// SPDX-License-Identifier: GPL-2.0-or-later
// Cases for the filters: whose samples are kept.
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "harness.h"

static const char* loop;

static void work_as(const char* name) {
    loop = loop ?: map_code(open("loop", O_RDONLY), NULL);
    prctl(PR_SET_NAME, name);
    run_loop(loop, 20);
    prctl(PR_SET_NAME, "between");
}

static struct session* begin_filter(enum dcprof_filter filter, const pid_t* ids, __u32 count) {
    struct session* session = session_open(DCPROF_CALL_GRAPH_NONE);

    session->config.filter = filter;
    session->config.pid = count ? ids[0] : getpid();
    session->config.ids = (uintptr_t)ids;
    session->config.nr_ids = count;
    session->config.ring_bytes = 1 << 20;
    session_configure(session);
    session_start(session);
    return session;
}

// `expected` has a 'y' for each of the names that must have samples, and a '-' for each other.
static void expect_sampled(struct session* session, const char* const* names,
                           const char* expected) {
    char found[16] = "";

    session_stop(session);
    for (size_t i = 0; expected[i]; i++) {
        found[i] = last_named(session, names[i]) ? 'y' : '-';
    }
    printf("filter %u: %s\n", session->config.filter, found);
    COMPARE(strcmp(found, expected), ==, 0);
}

// Everyone who is forked before the gate opens waits at it, and holds `alive` until they end.
static int gate[2], alive[2];

static void prepare(void) {
    close(create_code("loop", LOOP, 0));
    COMPARE(pipe(gate) || pipe(alive), ==, 0);
}

static void wait_at_gate(void) {
    close(gate[1]);
    COMPARE(read(gate[0], &(char){0}, 1), ==, 0);
}

static void open_gate_and_wait(void) {
    close(gate[1]);
    close(alive[1]);
    COMPARE(read(alive[0], &(char){0}, 1), ==, 0);
}

static pid_t start_worker(const char* name) {
    const pid_t child = fork();
    if (child == 0) {
        wait_at_gate();
        work_as(name);
        _exit(0);
    }
    return child;
}

// Ends this process. Its child works only once it is an orphan.
static void leave_orphan(const char* name) {
    const pid_t parent = getpid();

    if (fork() == 0) {
        while (getppid() == parent) {
            usleep(1000);
        }
        work_as(name);
    }
    _exit(0);
}

// The command of `filters`.
CASE(double_fork) {
    work_as("command");
    leave_orphan("orphan");
}

CASE(filters) {
    const char* names[] = {"stranger", "recorder", "before-exec", "command", "orphan", "helper"};
    const char* expected[] = {[DCPROF_FILTER_ALL] = "yyyyyy",
                              [DCPROF_FILTER_PROCESS] = "-y----",
                              [DCPROF_FILTER_TREE] = "-yyyyy",
                              [DCPROF_FILTER_COMMAND] = "---yyy",
                              [DCPROF_FILTER_NEXT_EXEC] = "---yy-"};
    struct session* sessions[DCPROF_FILTER_NEXT_EXEC + 1];

    prepare();
    const pid_t recorder = fork();
    if (recorder != 0) {
        wait_at_gate();
        work_as("stranger");
        close(alive[1]);
        await_child(recorder);
        return;
    }

    const pid_t command = fork();
    if (command == 0) {
        wait_at_gate();
        work_as("before-exec");
        execl("/proc/self/exe", "drive", "--here", "double_fork", NULL);
        _exit(1);
    }
    for (int filter = 0; filter <= DCPROF_FILTER_NEXT_EXEC; filter++) {
        sessions[filter] = begin_filter(filter, &command, filter == DCPROF_FILTER_NEXT_EXEC);
    }
    work_as("recorder");
    if (fork() == 0) {
        close(gate[1]);
        execl("/proc/self/exe", "drive", "--here", "helper", NULL);
        _exit(1);
    }
    open_gate_and_wait();

    for (int filter = 0; filter <= DCPROF_FILTER_NEXT_EXEC; filter++) {
        expect_sampled(sessions[filter], names, expected[filter]);
        COMPARE(sessions[filter]->stats.filtered > 0, ==, filter != DCPROF_FILTER_ALL);
    }
    const struct session* all = sessions[DCPROF_FILTER_ALL];
    COMPARE(last_named(all, "before-exec")->task.pid, ==, last_named(all, "command")->task.pid);
    COMPARE(last_named(all, "before-exec")->task.generation, !=,
            last_named(all, "command")->task.generation);
}

CASE(helper) {
    work_as("helper");
}

// Three generations are there before the recording. The oldest ends first, and leaves an orphan
// that has never run.
static pid_t start_family(void) {
    int born[2];

    COMPARE(pipe(born), ==, 0);
    const pid_t root = fork();
    if (root == 0) {
        if (fork() == 0) {
            start_worker("grandchild");
            COMPARE(write(born[1], "", 1), ==, 1);
            wait_at_gate();
            _exit(0);
        }
        wait_at_gate();
        leave_orphan("orphan");
    }
    COMPARE(read(born[0], &(char){0}, 1), ==, 1);
    return root;
}

CASE(trees) {
    const char* names[] = {"grandchild", "orphan", "second", "stranger", "recorder"};

    prepare();
    const pid_t roots[] = {start_family(), start_worker("second")};
    start_worker("stranger");
    struct session* session = begin_filter(DCPROF_FILTER_TREES, roots, 2);
    struct session* above = begin_filter(DCPROF_FILTER_TREES, &(pid_t){getppid()}, 1);
    work_as("recorder");
    open_gate_and_wait();
    expect_sampled(session, names, "yyy--");
    expect_sampled(above, names, "-----");
}

CASE(reused_id) {
    prepare();
    const pid_t root = start_worker("root");
    struct session* session = begin_filter(DCPROF_FILTER_TREES, &root, 1);
    open_gate_and_wait();
    await_child(root);

    // clone3(), with its ninth and tenth arguments to choose the id.
    const __u64 arguments[10] = {[4] = SIGCHLD, [8] = (uintptr_t)&root, [9] = 1};
    const long heir = syscall(SYS_clone3, arguments, sizeof(arguments));
    if (heir == 0) {
        work_as("stranger");
        _exit(0);
    }
    COMPARE(heir, ==, root);
    await_child(root);
    expect_sampled(session, (const char*[]){"root", "stranger"}, "y-");
}

static pthread_barrier_t barrier;
static const char* const thread_names[] = {"first", "second", "third", "child"};
static pid_t thread_ids[3];

static void* work_in_thread(void* id) {
    *(pid_t*)id = gettid();
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    work_as(thread_names[(pid_t*)id - thread_ids]);
    const pid_t child = fork();
    if (child == 0) {
        work_as("child");
        _exit(0);
    }
    await_child(child);
    return NULL;
}

CASE(threads) {
    pthread_t threads[3];

    prepare();
    work_as("main");
    pthread_barrier_init(&barrier, NULL, 4);
    for (int i = 0; i < 3; i++) {
        COMPARE(pthread_create(&threads[i], NULL, work_in_thread, &thread_ids[i]), ==, 0);
    }
    pthread_barrier_wait(&barrier);
    struct session* session =
        begin_filter(DCPROF_FILTER_THREADS, (pid_t[]){thread_ids[2], thread_ids[0]}, 2);
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < 3; i++) {
        pthread_join(threads[i], NULL);
    }
    expect_sampled(session, thread_names, "y-y-");
}

CASE(users) {
    enum { USER = 1234 };
    const char* names[] = {"recorder", "as-root", "effective", "real-only"};
    struct session* sessions[2];

    prepare();
    for (int i = 0; i < 2; i++) {
        sessions[i] = session_open(DCPROF_CALL_GRAPH_NONE);
        sessions[i]->config.filter = DCPROF_FILTER_USER;
        sessions[i]->config.uid = i ? USER : 0;
        session_configure(sessions[i]);
        session_start(sessions[i]);
    }
    work_as("recorder");
    const pid_t child = fork();
    if (child == 0) {
        work_as("as-root");
        COMPARE(setresuid(0, USER, 0), ==, 0);
        work_as("effective");
        COMPARE(setresuid(USER, 0, 0), ==, 0);
        work_as("real-only");
        _exit(0);
    }
    await_child(child);
    usleep(20000);
    expect_sampled(sessions[0], names, "-y-y");
    expect_sampled(sessions[1], names, "--y-");
    EACH_SAMPLE(sample, sessions[0]) {
        COMPARE(sample->task.pid, !=, 0);
    }
}

// A reader of the first release has a shorter structure, and other things after it.
CASE(configuration_without_ids) {
    struct session* session = session_open(DCPROF_CALL_GRAPH_NONE);

    prepare();
    session->config.size = offsetof(struct dcprof_config, ids);
    session->config.ids = session->config.nr_ids = session->config.uid = 77;
    session_configure(session);
    EXPECT(session->config.ids == 77 && session->config.nr_ids == 77 && session->config.uid == 77);
    session_start(session);
    work_as("reader");
    expect_sampled(session, (const char*[]){"reader"}, "y");
}
