// SPDX-License-Identifier: GPL-2.0-or-later
// The reader that the cases use, which checks every record, and their smaller tools.
#include "harness.h"

#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <sys/sendfile.h>
#include <sys/timerfd.h>
#include <time.h>

struct session* session_open(enum dcprof_call_graph call_graph) {
    struct session* session = calloc(1, sizeof(*session));
    struct dcprof_info info = {.size = sizeof(info)};
    const bool cycles = getenv("DRIVE_CYCLES");

    EXPECT(session);
    session->fd = open(DCPROF_DEVICE, O_RDWR | O_CLOEXEC);
    COMPARE(ioctl(session->fd, DCPROF_IOC_INFO, &info), ==, 0);
    COMPARE(info.nr_cpus, <=, MAX_CPUS);
    session->nr_cpus = info.nr_cpus;
    session->events[0] = (struct dcprof_event){
        .type = cycles ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE,
        .config = cycles ? PERF_COUNT_HW_CPU_CYCLES : PERF_COUNT_SW_CPU_CLOCK,
        .flags = DCPROF_EVENT_USER | DCPROF_EVENT_KERNEL,
        .period = setting("PERIOD", 1000000),
    };
    session->config = (struct dcprof_config){
        .size = sizeof(session->config),
        .events = (uintptr_t)session->events,
        .nr_events = 1,
        .event_size = sizeof(struct dcprof_event),
        .filter = DCPROF_FILTER_TREE,
        .pid = getpid(),
        .call_graph = call_graph,
        .stack_bytes = 200 << 10,
        .ring_bytes = call_graph == DCPROF_CALL_GRAPH_ROWS ? 16 << 20 : 4 << 20,
    };
    return session;
}

void session_configure(struct session* session) {
    COMPARE(ioctl(session->fd, DCPROF_IOC_CONFIGURE, &session->config), ==, 0);
    session_map(session);
}

void session_map(struct session* session) {
    const struct dcprof_config* config = &session->config;

    session->controls =
        mmap(NULL, config->control_map_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, session->fd, 0);
    EXPECT(session->controls != MAP_FAILED);
    for (unsigned cpu = 0; cpu < session->nr_cpus; cpu++) {
        session->rings[cpu] = mmap(NULL, config->ring_map_bytes, PROT_READ, MAP_SHARED, session->fd,
                                   (off_t)DCPROF_RING_OFFSET(config, cpu));
        EXPECT(session->rings[cpu] != MAP_FAILED);
    }
}

void session_start(struct session* session) {
    struct dcprof_start start = {.size = sizeof(start)};
    COMPARE(ioctl(session->fd, DCPROF_IOC_START, &start), ==, 0);
}

struct session* session_begin(enum dcprof_call_graph call_graph) {
    struct session* session = session_open(call_graph);
    session_configure(session);
    session_start(session);
    return session;
}

static const void* end_of_stack(const struct dcprof_sample* sample) {
    const struct dcprof_stack* stack = stack_of(sample);

    return stack ? (const void*)(mappings_of(stack) + stack->nr_mappings)
                 : frames_of(sample) + sample->nr_user;
}

const struct dcprof_list* list_of(const struct dcprof_sample* sample) {
    return sample->flags & DCPROF_SAMPLE_LIST ? end_of_stack(sample) : NULL;
}

static void check_record(const struct session* session, const struct dcprof_sample* sample) {
    const struct dcprof_stack* stack = stack_of(sample);
    const char* end = end_of_stack(sample);

    COMPARE(sample->record.type, ==, DCPROF_RECORD_SAMPLE);
    end += list_of(sample) ? dcprof_list_size(list_of(sample)) : 0;
    COMPARE(end - (const char*)sample, ==, sample->record.size);
    COMPARE(sample->event, <, session->config.nr_events);
    COMPARE(sample->cpu, <, session->nr_cpus);
    COMPARE(sample->end, <, DCPROF_NR_ENDS);
    EXPECT(sample->nr_kernel ? sample->flags & DCPROF_SAMPLE_KERNEL : true);
    EXPECT(sample->nr_user || (sample->flags & DCPROF_SAMPLE_KERNEL));

    // Cookies are counted, so none can be a kernel's pointer. Nor is a user address ever one.
    COMPARE(sample->task.exe >> 32, ==, 0);
    for (int i = 0; i < sample->nr_user; i++) {
        COMPARE(frames_of(sample)[i].cookie >> 32, ==, 0);
        COMPARE(frames_of(sample)[i].address, >=, 0);
    }
    for (int reg = 0; stack && reg < DCPROF_NR_REGS; reg++) {
        EXPECT((stack->regs_known >> reg & 1) || stack->regs[reg] == 0);
    }
}

void session_drain(struct session* session) {
    for (unsigned cpu = 0; cpu < session->nr_cpus; cpu++) {
        struct dcprof_ring_control* control = &session->controls[cpu];
        const __u32 head = __atomic_load_n(&control->head, __ATOMIC_ACQUIRE);
        __u32 tail = control->tail;

        while (tail != head) {
            const struct dcprof_sample* sample =
                (const void*)(session->rings[cpu] + (tail & (session->config.ring_bytes - 1)));
            const size_t count = session->nr_samples++;

            check_record(session, sample);
            if ((count & (count - 1)) == 0) {
                session->samples = reallocarray(session->samples, 2 * count + 1, sizeof(void*));
            }
            struct dcprof_sample* copy = malloc(sample->record.size);
            EXPECT(session->samples && copy);
            session->samples[count] = memcpy(copy, sample, sample->record.size);
            tail += sample->record.size;
        }
        __atomic_store_n(&control->tail, tail, __ATOMIC_RELEASE);
    }
}

void session_discard(struct session* session) {
    session_drain(session);
    session_forget(session);
}

void session_forget(struct session* session) {
    EACH_SAMPLE(sample, session) {
        free(sample);
    }
    session->nr_discarded += session->nr_samples;
    session->nr_samples = 0;
}

void session_stop(struct session* session) {
    const struct dcprof_stats* stats = &session->stats;

    COMPARE(ioctl(session->fd, DCPROF_IOC_STOP, NULL), ==, 0);
    session_drain(session);
    session->stats = stats_of(session->fd);
    COMPARE(stats->kept, ==, session->nr_samples + session->nr_discarded);
    COMPARE(stats->taken, ==,
            stats->kept + stats->lost[DCPROF_LOST_RING_FULL] + stats->lost[DCPROF_LOST_BACKLOG]);
}

void session_close(struct session* session) {
    for (unsigned cpu = 0; session->controls && cpu < session->nr_cpus; cpu++) {
        munmap((void*)session->rings[cpu], session->config.ring_map_bytes);
    }
    if (session->controls) {
        munmap(session->controls, session->config.control_map_bytes);
    }
    close(session->fd);
    EACH_SAMPLE(sample, session) {
        free(sample);
    }
    free(session->samples);
    free(session);
}

struct dcprof_stats stats_of(int fd) {
    struct dcprof_stats stats = {.size = sizeof(stats)};
    COMPARE(ioctl(fd, DCPROF_IOC_STATS, &stats), ==, 0);
    return stats;
}

int cookie_op(int fd, unsigned long request, __u64 cookie) {
    struct dcprof_cookie_op op = {.size = sizeof(op), .cookie = cookie};
    return ioctl(fd, request, &op);
}

const char* cookie_path(int fd, __u64 cookie, __u32* flags) {
    static char path[PATH_MAX];
    struct dcprof_lookup lookup = {sizeof(lookup), 0, cookie, (uintptr_t)path, sizeof(path)};
    const int length = ioctl(fd, DCPROF_IOC_LOOKUP, &lookup);

    COMPARE(length, ==, strlen(path) + 1);
    if (flags) {
        *flags = lookup.flags;
    }
    return path;
}

const char* cookie_name(int fd, __u64 cookie) {
    return strrchr(cookie_path(fd, cookie, NULL), '/') + 1;
}

void await_notice(int fd, enum dcprof_record_type type, __u64 cookie) {
    struct dcprof_notice notice;

    do {
        struct pollfd wanted = {.fd = fd, .events = POLLPRI};
        COMPARE(poll(&wanted, 1, -1), ==, 1);
        COMPARE(read(fd, &notice, sizeof(notice)), ==, sizeof(notice));
    } while (notice.record.type != type || notice.cookie != cookie);
}

bool cookie_has_bytes(int fd, __u64 cookie, __u64 offset, const void* bytes, size_t size) {
    const int file = cookie_op(fd, DCPROF_IOC_OPEN, cookie);
    char found[CODE_BYTES];

    COMPARE(size, <=, sizeof(found));
    COMPARE(pread(file, found, size, (off_t)offset), ==, size);
    close(file);
    return memcmp(found, bytes, size) == 0;
}

int add_rows(int fd, const struct dcprof_unwind_row* rows, __u32 count, __u64* handle) {
    struct dcprof_rows_add add = {sizeof(add), 0, (uintptr_t)rows, count, sizeof(*rows), 0};
    const int result = ioctl(fd, DCPROF_IOC_ROWS_ADD, &add);
    *handle = add.handle;
    return result;
}

int rows_op(int fd, unsigned long request, __u64 handle, __u64 cookie) {
    return ioctl(fd, request, &(struct dcprof_rows_op){24, 0, handle, cookie});
}

__u64 give_rows(int fd, __u64 cookie, const struct dcprof_unwind_row* rows, __u32 count) {
    __u64 handle;
    COMPARE(add_rows(fd, rows, count, &handle), ==, 0);
    COMPARE(rows_op(fd, DCPROF_IOC_ROWS_BIND, handle, cookie), ==, 0);
    return handle;
}

const struct dcprof_frame* frames_of(const struct dcprof_sample* sample) {
    return (const void*)((const char*)sample + sample->frames_at +
                         sample->nr_kernel * sizeof(__u64));
}

const struct dcprof_stack* stack_of(const struct dcprof_sample* sample) {
    const void* after = frames_of(sample) + sample->nr_user;
    return sample->flags & DCPROF_SAMPLE_STACK ? after : NULL;
}

const struct dcprof_mapping* mappings_of(const struct dcprof_stack* stack) {
    return (const void*)((const char*)stack + stack->size + stack->nr_bytes);
}

bool is_file(const struct dcprof_frame* frame) {
    return DCPROF_PLACE_KIND(frame->place) == DCPROF_FRAME_FILE;
}

const struct dcprof_frame* leaf_in(const struct dcprof_sample* sample, const void* start,
                                   size_t size) {
    const struct dcprof_frame* leaf = frames_of(sample);

    if (sample->flags & DCPROF_SAMPLE_KERNEL) {
        return NULL;
    }
    return leaf->address - (uintptr_t)start < size ? leaf : NULL;
}

const struct dcprof_sample* last_named(const struct session* session, const char* name) {
    const struct dcprof_sample* found = NULL;

    EACH_SAMPLE(sample, session) {
        if (strcmp(sample->task.comm, name) == 0 && !(sample->flags & DCPROF_SAMPLE_KERNEL)) {
            found = sample;
        }
    }
    return found;
}

void write_text(const char* path, const char* text) {
    const int fd = open(path, O_WRONLY | O_CREAT, 0644);
    COMPARE(write(fd, text, strlen(text)), ==, strlen(text));
    close(fd);
}

static const char* parameter_path(const char* name) {
    static char path[PATH_MAX];
    snprintf(path, sizeof(path), "/sys/module/dcprof/parameters/%s", name);
    return path;
}

void set_parameter(const char* name, int value) {
    char text[16];
    snprintf(text, sizeof(text), "%d", value);
    write_text(parameter_path(name), text);
}

int get_parameter(const char* name) {
    const int fd = open(parameter_path(name), O_RDONLY);
    char text[16] = "";

    COMPARE(read(fd, text, sizeof(text) - 1), >, 0);
    close(fd);
    return (int)strtol(text, NULL, 10);
}

void run_on_cpu(int cpu) {
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    COMPARE(sched_setaffinity(0, sizeof(set), &set), ==, 0);
}

void await_child(pid_t pid) {
    int status = -1;
    COMPARE(waitpid(pid, &status, 0), >, 0);
    COMPARE(status, ==, 0);
}

long long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

long setting(const char* name, long fallback) {
    const char* text = getenv(name);
    return text ? strtol(text, NULL, 10) : fallback;
}

const char* fetch_workload(const char* name) {
    char self[PATH_MAX];

    EXPECT(realpath("/proc/self/exe", self));
    const int folder = open(dirname(self), O_PATH);
    const int from = openat(folder, name, O_RDONLY), to = creat(name, 0755);
    COMPARE(sendfile(to, from, NULL, 1 << 30), >, 0);
    COMPARE(close(folder) || close(from) || close(to), ==, 0);
    return name;
}

int start_timer(long nanoseconds) {
    const int timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    const struct itimerspec period = {{0, nanoseconds}, {0, nanoseconds}};

    COMPARE(timerfd_settime(timer, 0, &period, NULL), ==, 0);
    return timer;
}

bool ticks_remain(int timer, int* left) {
    __u64 expiries;

    if (read(timer, &expiries, sizeof(expiries)) < 0 || --*left >= 0) {
        return true;
    }
    close(timer);
    return false;
}
