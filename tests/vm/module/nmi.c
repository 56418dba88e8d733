// SPDX-License-Identifier: GPL-2.0-or-later
// Cases for samples that come while interrupts are off. They need the module dcprof_irqs, and all
// but the last need `cycles` to come as an NMI.
#include <pthread.h>
#include <sys/prctl.h>

#include "harness.h"

static int pipes[2][2];
static volatile bool* playing;

// How many frames of `recurse` the sample has, if every user frame is named; else 0.
static long depth_of(const struct dcprof_sample* sample) {
    const struct dcprof_frame* frames = frames_of(sample);
    long longest = 0;

    for (long i = 0, run = 0; i < sample->nr_user; i++) {
        if (!is_file(&frames[i])) {
            return 0;
        }
        run = i > 0 && frames[i].address == frames[i - 1].address ? run + 1 : 1;
        longest = run > longest ? run : longest;
    }
    return sample->end == DCPROF_END_TIME || sample->end == DCPROF_END_DEPTH ? 0 : longest + 1;
}

static void hit_ball(long side) {
    const long long warm_at = now() + setting("SECONDS_TO_WARM_UP", 0) * 1000000000LL;
    bool is_counted = false;
    char ball = 0;

    // The first rounds bring in the pages, and let a recorder upload its rows.
    for (int round = 0; *playing; round++) {
        if (!is_counted && round >= 10 && now() > warm_at) {
            is_counted = true;
            prctl(PR_SET_NAME, side ? "player1" : "player0");
        }
        if (side == 0 && write(pipes[1][1], &ball, 1) != 1) {
            break;
        }
        if (read(pipes[side][0], &ball, 1) != 1 || (side && write(pipes[0][1], &ball, 1) != 1)) {
            break;
        }
        // Else a period could fall in step with the rounds.
        for (volatile long turns = round % 16; turns > 0; turns--) {
        }
    }
    prctl(PR_SET_NAME, "resting");
    close(pipes[!side][1]);
}

// Two processes on one CPU, below `depth` frames and one more.
static void start_players(long depth) {
    playing = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    *playing = true;
    COMPARE(pipe(pipes[0]) || pipe(pipes[1]), ==, 0);
    for (long side = 0; side < 2; side++) {
        if (fork() == 0) {
            close(pipes[side][1]);
            run_on_cpu(0);
            recurse(depth + side, hit_ball, side);
            _exit(0);
        }
    }
    COMPARE(close(pipes[0][1]) || close(pipes[1][1]), ==, 0);
}

static void stop_players(void) {
    *playing = false;
    await_child(-1);
    await_child(-1);
}

// For the tool to record.
CASE(play) {
    start_players(setting("DEPTH", 20));
    sleep(setting("SECONDS_OF_PLAY", 1));
    stop_players();
}

// Returns how many second interrupts there were for 100 of the players' samples.
static double check_ping_pong(long depth) {
    struct session* session = session_begin(DCPROF_CALL_GRAPH_FP);
    size_t samples = 0, whole = 0, cut[DCPROF_NR_ENDS] = {0};

    start_players(depth);
    while (samples < (size_t)setting("SAMPLES", 1000)) {
        usleep(20000);
        session_drain(session);
        EACH_SAMPLE(sample, session) {
            if (strncmp(sample->task.comm, "player", strlen("player")) != 0) {
                continue;
            }
            const long side = sample->task.comm[strlen("player")] - '0';
            COMPARE(strcmp(cookie_name(session->fd, sample->task.exe), "drive"), ==, 0);
            COMPARE(depth_of(sample), !=, depth + !side);
            whole += depth_of(sample) == depth + side;
            cut[sample->end] += depth_of(sample) != depth + side;
            samples++;
        }
        session_forget(session);
    }
    stop_players();
    session_stop(session);

    const struct dcprof_stats stats = session->stats;
    printf("depth %ld: %zu of %zu whole; %llu of %llu needed a second interrupt\n", depth, whole,
           samples, stats.staged, stats.taken);
    for (int end = 0; end < DCPROF_NR_ENDS; end++) {
        if (cut[end]) {
            printf("%zu others have the end %d\n", cut[end], end);
        }
    }
    COMPARE(stats.nmis, ==, stats.taken);
    COMPARE(stats.kept, ==, stats.taken);
    COMPARE(100 * whole, >=, 99 * samples);
    session_close(session);
    return 100.0 * (double)stats.staged / (double)samples;
}

// Much of the time goes to the scheduler, where the next ordinary interrupt finds another task.
CASE(ping_pong) {
    COMPARE(check_ping_pong(20), <, 50);
}

// Too deep for the NMI itself.
CASE(deep_ping_pong) {
    COMPARE(check_ping_pong(200), >, 90);
}

static void* change_mappings(void* unused) {
    for (;;) {
        munmap(mmap(NULL, PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), PAGE);
    }
    return unused;
}

// A writer who comes while an NMI has the mmap lock must be woken, or this would never end.
CASE(writers_are_woken) {
    const char* loop = map_code(create_code("loop", LOOP, 0), NULL);
    struct session* session = session_begin(DCPROF_CALL_GRAPH_FP);
    pthread_t thread;

    COMPARE(pthread_create(&thread, NULL, change_mappings, NULL), ==, 0);
    while (session->nr_discarded < (size_t)setting("SAMPLES", 1000)) {
        recurse(100, loop, 1000000);
        munmap(map_code(open("loop", O_RDONLY), NULL), CODE_FILE_BYTES);
        session_discard(session);
    }
    session_stop(session);
    COMPARE(session->stats.by_page, >, 0);
    COMPARE(session->stats.by_page, <, session->stats.taken);
}

static void keep_interrupts_off(long microseconds) {
    char text[32];

    snprintf(text, sizeof(text), "%ld", microseconds);
    write_text("/sys/module/dcprof_irqs/parameters/off_us", text);
}

// Each section lasts for 100 periods.
CASE(long_section_without_interrupts) {
    for (long depth = 20; depth <= 2000; depth *= 100) {
        struct session* session = session_open(DCPROF_CALL_GRAPH_FP);
        const long period_us = (long)session->events[0].period / 1000;
        size_t samples = 0, whole = 0, cut = 0;

        session->config.ring_bytes = 16 << 20;
        session_configure(session);
        session_start(session);
        // An NMI makes no cookies, so let the files get theirs.
        while (stats_of(session->fd).taken < 10) {
            recurse(depth, keep_interrupts_off, period_us);
        }
        while (samples < 150) {
            const long long began = now();
            recurse(depth, keep_interrupts_off, 100 * period_us);
            const long long ended = now();

            session_drain(session);
            EACH_SAMPLE(sample, session) {
                if ((long long)sample->time > began && (long long)sample->time < ended) {
                    samples++;
                    whole += depth_of(sample) == depth;
                    cut += sample->end == DCPROF_END_TIME && sample->nr_user == 128;
                }
            }
            session_forget(session);
        }
        session_stop(session);
        printf("depth %ld: %zu whole and %zu cut of %zu\n", depth, whole, cut, samples);
        COMPARE(session->stats.kept, ==, session->stats.taken);
        COMPARE(10 * (depth > 128 ? whole + cut : whole), >=, 9 * samples);
        session_close(session);
    }
}

// The timer cannot sample such sections, but the sample that follows stands for them. Needs
// --icount.
CASE(late_timer) {
    struct session* session = session_open(DCPROF_CALL_GRAPH_FP);
    const char* loop = map_code(create_code("loop", LOOP, 0), NULL);
    __u64 in_kernel = 0;

    session->events[0].period = 100000;
    session_configure(session);
    session_start(session);
    for (int round = 0; round < 50; round++) {
        keep_interrupts_off(1000);
        ((void (*)(long))loop)(100000 + random() % 100000);
    }
    session_stop(session);
    EACH_SAMPLE(sample, session) {
        in_kernel += sample->flags & DCPROF_SAMPLE_KERNEL ? sample->period : 0;
    }
    COMPARE(in_kernel, >=, 48000000);
    COMPARE(in_kernel, <=, 56000000);
}
