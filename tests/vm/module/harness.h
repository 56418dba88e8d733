// SPDX-License-Identifier: GPL-2.0-or-later
// What the cases of `drive` share. A case is a function that drives /dev/dcprof directly, as a
// rule to record its own process, and exits at the first expectation that fails.
#pragma once

#include <dcprof.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <lists/record.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind/rows.h>

void add_case(const char* name, void (*run)(void));
#define CASE(name)                                              \
    static void name(void);                                     \
    __attribute__((constructor)) static void add_##name(void) { \
        add_case(#name, name);                                  \
    }                                                           \
    static void name(void)

__attribute__((noreturn)) void fail_at(const char* file, int line, const char* what, long long a,
                                       long long b);
#define COMPARE(a, op, b)                                                  \
    do {                                                                   \
        const long long left_ = (long long)(a), right_ = (long long)(b);   \
        if (!(left_ op right_)) {                                          \
            fail_at(__FILE__, __LINE__, #a " " #op " " #b, left_, right_); \
        }                                                                  \
    } while (0)
#define EXPECT(condition) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, #condition, 0, 0))
#define FAILS_WITH(call, error)                                                        \
    do {                                                                               \
        const int got_ = (long)(call) == -1 ? errno : 0;                               \
        if (got_ != (error)) {                                                         \
            fail_at(__FILE__, __LINE__, #call " to fail with " #error, got_, (error)); \
        }                                                                              \
    } while (0)

enum { PAGE = 4096, MAX_CPUS = 64, MAX_TEST_EVENTS = 16 };

// A reader, and the samples that it has drained.
struct session {
    int fd;
    struct dcprof_event events[MAX_TEST_EVENTS];
    struct dcprof_config config;
    unsigned nr_cpus;
    struct dcprof_ring_control* controls;
    const char* rings[MAX_CPUS];
    struct dcprof_sample** samples;
    size_t nr_samples, nr_discarded;
    struct dcprof_stats stats;
};

// NOLINTBEGIN(bugprone-macro-parentheses): `sample` is a name.
#define EACH_SAMPLE(sample, session)                               \
    for (struct dcprof_sample** at_ = (session)->samples, *sample; \
         at_ < (session)->samples + (session)->nr_samples && (sample = *at_); at_++)
// NOLINTEND(bugprone-macro-parentheses)

// The steps, in order. The defaults record this process's tree, and can be changed after the first.
// The event is cpu-clock, or cycles if $DRIVE_CYCLES is set, with $PERIOD or a million.
struct session* session_open(enum dcprof_call_graph call_graph);
void session_configure(struct session* session);
void session_start(struct session* session);
void session_drain(struct session* session);
// Drains and checks, but only counts the samples.
void session_discard(struct session* session);
// Frees the samples that have been drained, and counts them as discarded.
void session_forget(struct session* session);
// Stops, drains, and checks that the counts add up.
void session_stop(struct session* session);
void session_close(struct session* session);
// The second half of session_configure().
void session_map(struct session* session);
// The first three steps.
struct session* session_begin(enum dcprof_call_graph call_graph);

struct dcprof_stats stats_of(int fd);
int cookie_op(int fd, unsigned long request, __u64 cookie);
// The path of a cookie, good until the next call, and its last component.
const char* cookie_path(int fd, __u64 cookie, __u32* flags);
const char* cookie_name(int fd, __u64 cookie);
// Reads notices until this one has come.
void await_notice(int fd, enum dcprof_record_type type, __u64 cookie);
bool cookie_has_bytes(int fd, __u64 cookie, __u64 offset, const void* bytes, size_t size);

int add_rows(int fd, const struct dcprof_unwind_row* rows, __u32 count, __u64* handle);
int rows_op(int fd, unsigned long request, __u64 handle, __u64 cookie);
// Adds and binds them, and returns the handle.
__u64 give_rows(int fd, __u64 cookie, const struct dcprof_unwind_row* rows, __u32 count);

const struct dcprof_frame* frames_of(const struct dcprof_sample* sample);
const struct dcprof_stack* stack_of(const struct dcprof_sample* sample);
const struct dcprof_mapping* mappings_of(const struct dcprof_stack* stack);
const struct dcprof_list* list_of(const struct dcprof_sample* sample);
bool is_file(const struct dcprof_frame* frame);
// The leaf of a sample taken in user mode, if it is in this range; else NULL.
const struct dcprof_frame* leaf_in(const struct dcprof_sample* sample, const void* start,
                                   size_t size);
// The last sample in user mode of a thread with this name, or NULL.
const struct dcprof_sample* last_named(const struct session* session, const char* name);

enum { DEBUG_BY_PAGE = 1, DEBUG_STAGE = 2, DEBUG_DELAY = 4, DEBUG_COMPARE = 8 };
void set_parameter(const char* name, int value);
int get_parameter(const char* name);
void write_text(const char* path, const char* text);
void run_on_cpu(int cpu);
void await_child(pid_t pid);
// The samples' clock, in nanoseconds.
long long now(void);
// A number from the environment.
long setting(const char* name, long fallback);
// Copies a workload into the current folder, where it is quicker to open, and returns its name.
const char* fetch_workload(const char* name);

// Repeats its body until a millisecond timer has fired so often. Time itself is no measure: on a
// busy host, a guest's interrupts come late and few.
int start_timer(long nanoseconds);
bool ticks_remain(int timer, int* left);
#define FOR_TICKS(ticks) \
    for (int timer_ = start_timer(1000000), left_ = (ticks); ticks_remain(timer_, &left_);)

// Machine code at known offsets, from code.c. LOOP counts its argument down. CALL makes a frame
// and calls its argument.
enum code { LOOP, CALL };
enum { CODE_BYTES = 32, CODE_FILE_BYTES = 4 * PAGE };
// Fills a file with traps, but for this code at this offset.
void write_code(int fd, enum code code, size_t offset);
int create_code(const char* path, enum code code, size_t offset);
// Maps a whole code file, at the address unless that is NULL.
char* map_code(int fd, void* address);
void run_loop(const void* loop, int ticks);
// Calls loop(rounds) below so many frames, which keep frame pointers.
void recurse(long levels, const void* loop, long rounds);
// Runs the loop at this offset of a code file until it is sampled, and returns the cookie.
__u64 sample_code(struct session* session, int fd, size_t offset);
// Whether the cookie opens a code file with its loop at this offset.
bool has_loop_at(int fd, __u64 cookie, size_t offset);
