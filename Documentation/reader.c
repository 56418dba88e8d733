// SPDX-License-Identifier: GPL-2.0-or-later
// A whole reader of /dev/dcprof: samples the machine, and prints each user-mode sample as
// "thread path+offset". Usage: reader MILLISECONDS. abi.md explains the steps.
#define _FILE_OFFSET_BITS 64
#include <dcprof.h>
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static int device;
static struct dcprof_info info = {.size = sizeof(info)};
static struct dcprof_config config;
static struct dcprof_ring_control* controls;
static const char** rings;

static void call(unsigned long request, void* argument, const char* what) {
    if (ioctl(device, request, argument) < 0) {
        err(1, "%s", what);
    }
}

static void* map(size_t bytes, int protection, __u64 offset) {
    void* area = mmap(NULL, bytes, protection, MAP_SHARED, device, (off_t)offset);
    if (area == MAP_FAILED) {
        err(1, "mmap");
    }
    return area;
}

static void print_sample(const struct dcprof_sample* sample) {
    const char* frames = (const char*)sample + sample->frames_at;
    const struct dcprof_frame* leaf = (const void*)(frames + sample->nr_kernel * sizeof(__u64));
    char path[PATH_MAX];

    if (sample->nr_user > 0 && DCPROF_PLACE_KIND(leaf->place) == DCPROF_FRAME_FILE &&
        dcprof_lookup_dcookie(device, leaf->cookie, path, sizeof(path)) > 0) {
        printf("%s %s+%#llx\n", sample->task.comm, path, DCPROF_PLACE_OFFSET(leaf->place));
    }
}

static void drain_rings(void) {
    for (__u32 cpu = 0; cpu < info.nr_cpus; cpu++) {
        const __u32 head = __atomic_load_n(&controls[cpu].head, __ATOMIC_ACQUIRE);
        __u32 tail = controls[cpu].tail;

        if (tail != head && !rings[cpu]) {
            rings[cpu] = map(config.ring_map_bytes, PROT_READ, DCPROF_RING_OFFSET(&config, cpu));
        }
        while (tail != head) {
            const struct dcprof_record* record =
                (const void*)(rings[cpu] + (tail & (config.ring_bytes - 1)));
            if (record->type == DCPROF_RECORD_SAMPLE) {
                print_sample((const void*)record);
            }
            tail += record->size;
        }
        __atomic_store_n(&controls[cpu].tail, tail, __ATOMIC_RELEASE);
    }
}

// A reader that names functions would OPEN each new cookie before acknowledging it.
static void read_notices(void) {
    __u64 buffer[512];
    ssize_t size;

    while ((size = read(device, buffer, sizeof(buffer))) > 0) {
        drain_rings();  // they may hold the last samples of a cookie that has retired
        for (const char* at = (char*)buffer; at < (char*)buffer + size;) {
            const struct dcprof_notice* notice = (const void*)at;
            struct dcprof_cookie_op op = {.size = sizeof(op), .cookie = notice->cookie};

            if (notice->record.type == DCPROF_RECORD_COOKIE_NEW) {
                call(DCPROF_IOC_ACK, &op, "ACK");
            } else if (notice->record.type == DCPROF_RECORD_COOKIE_RETIRED) {
                call(DCPROF_IOC_FORGET, &op, "FORGET");
            }
            at += notice->record.size;
        }
    }
}

static long long milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

int main(int argc, char** argv) {
    const struct dcprof_event clock = {.type = PERF_TYPE_SOFTWARE,
                                       .config = PERF_COUNT_SW_CPU_CLOCK,
                                       .flags = DCPROF_EVENT_USER | DCPROF_EVENT_FREQUENCY,
                                       .period = 999};
    struct dcprof_start start = {.size = sizeof(start)};
    struct dcprof_stats stats = {.size = sizeof(stats)};

    if (argc != 2) {
        errx(2, "usage: reader MILLISECONDS");
    }
    device = open(DCPROF_DEVICE, O_RDWR | O_CLOEXEC);
    if (device < 0) {
        err(1, DCPROF_DEVICE);
    }
    call(DCPROF_IOC_INFO, &info, "INFO");
    if (info.abi_version != DCPROF_ABI_VERSION) {
        errx(1, "the module has ABI %u, not %u", info.abi_version, DCPROF_ABI_VERSION);
    }

    config = (struct dcprof_config){.size = sizeof(config),
                                    .events = (uintptr_t)&clock,
                                    .nr_events = 1,
                                    .event_size = sizeof(clock),
                                    .ring_bytes = 1 << 18};
    call(DCPROF_IOC_CONFIGURE, &config, "CONFIGURE");
    controls = map(config.control_map_bytes, PROT_READ | PROT_WRITE, 0);
    rings = calloc(info.nr_cpus, sizeof(*rings));
    if (!rings) {
        err(1, "calloc");
    }

    call(DCPROF_IOC_START, &start, "START");
    for (const long long end = milliseconds() + strtol(argv[1], NULL, 10); milliseconds() < end;) {
        poll(&(struct pollfd){.fd = device, .events = POLLIN}, 1, 100);
        read_notices();
        drain_rings();
    }
    call(DCPROF_IOC_STOP, NULL, "STOP");
    drain_rings();

    call(DCPROF_IOC_STATS, &stats, "STATS");
    printf("%llu taken, %llu kept\n", stats.taken, stats.kept);
    return 0;
}
