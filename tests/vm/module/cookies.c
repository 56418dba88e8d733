// SPDX-License-Identifier: GPL-2.0-or-later
// Cases for cookies: the lookup contract, which bytes one opens, and how long pins last.
#include <limits.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "harness.h"

enum { OLD = 64, NEW = PAGE + 128 };

static __u64 sample_new_file(struct session* session, const char* path, size_t offset) {
    const int fd = create_code(path, LOOP, offset);
    const __u64 cookie = sample_code(session, fd, offset);
    close(fd);
    return cookie;
}

static void mount_scratch(const char* path) {
    mkdir(path, 0755);
    COMPARE(mount("scratch", path, "tmpfs", 0, NULL), ==, 0);
}

CASE(lookup_contract) {
    struct session* session = session_begin(DCPROF_CALL_GRAPH_NONE);
    const __u64 cookie = sample_new_file(session, "named (deleted)", OLD);
    const char* path = realpath("named (deleted)", NULL);
    const int length = (int)strlen(path) + 1, fd = session->fd;
    char buffer[PATH_MAX];
    __u32 flags;

    COMPARE(dcprof_lookup_dcookie(fd, cookie, buffer, length), ==, length);
    COMPARE(strcmp(buffer, path), ==, 0);
    buffer[0] = '!';
    FAILS_WITH(dcprof_lookup_dcookie(fd, cookie, buffer, length - 1), ERANGE);
    COMPARE(buffer[0], ==, '!');
    FAILS_WITH(dcprof_lookup_dcookie(fd, cookie, NULL, PATH_MAX), EFAULT);
    FAILS_WITH(dcprof_lookup_dcookie(fd, 0, buffer, PATH_MAX), EINVAL);
    FAILS_WITH(dcprof_lookup_dcookie(fd, cookie + 1000, NULL, 0), EINVAL);

    cookie_path(fd, cookie, &flags);
    COMPARE(flags, ==, 0);
    unlink(path);
    COMPARE(strcmp(cookie_path(fd, cookie, &flags), path), ==, 0);
    EXPECT(flags & DCPROF_COOKIE_DELETED);

    const int early = create_code("early", LOOP, OLD);
    unlink("early");
    COMPARE(strcmp(cookie_name(fd, sample_code(session, early, OLD)), "early"), ==, 0);

    char folder[NAME_MAX + 1] = "";
    memset(folder, 'x', NAME_MAX);
    for (int depth = 0; depth * NAME_MAX < PATH_MAX; depth++) {
        COMPARE(mkdir(folder, 0755) || chdir(folder), ==, 0);
    }
    const __u64 deep = sample_new_file(session, "deep", OLD);
    FAILS_WITH(dcprof_lookup_dcookie(fd, deep, buffer, 1), ENAMETOOLONG);
    EXPECT(has_loop_at(fd, deep, OLD));
}

CASE(replaced_files) {
    struct session* session = session_begin(DCPROF_CALL_GRAPH_NONE);
    const int fd = session->fd;
    __u32 flags;

    const __u64 first = sample_new_file(session, "app", OLD);
    close(create_code("new", LOOP, NEW));
    COMPARE(rename("new", "app"), ==, 0);
    const __u64 second = sample_code(session, open("app", O_RDONLY), NEW);
    EXPECT(has_loop_at(fd, first, OLD) && has_loop_at(fd, second, NEW));

    const int file = cookie_op(fd, DCPROF_IOC_OPEN, second);
    COMPARE(fcntl(file, F_GETFL) & O_ACCMODE, ==, O_RDONLY);
    COMPARE(fcntl(file, F_GETFD), ==, FD_CLOEXEC);

    const int memory = memfd_create("jit", 0);
    write_code(memory, LOOP, NEW);
    const __u64 third = sample_code(session, memory, NEW);
    close(memory);
    COMPARE(strcmp(cookie_path(fd, third, &flags), "/memfd:jit"), ==, 0);
    EXPECT((flags & DCPROF_COOKIE_DELETED) && has_loop_at(fd, third, NEW));
}

CASE(overwritten_file) {
    struct session* session = session_begin(DCPROF_CALL_GRAPH_NONE);
    const int file = create_code("lib", LOOP, OLD), fd = session->fd;
    const __u64 first = sample_code(session, file, OLD);
    __u32 flags;

    COMPARE(sample_code(session, file, OLD), ==, first);
    usleep(20000);  // timestamps move with the tick
    write_code(file, LOOP, NEW);
    FAILS_WITH(cookie_op(fd, DCPROF_IOC_OPEN, first), ESTALE);
    const __u64 second = sample_code(session, file, NEW);
    EXPECT(second != first && has_loop_at(fd, second, NEW));

    cookie_path(fd, first, &flags);
    EXPECT(flags & DCPROF_COOKIE_OVERWRITTEN);
}

// As `cp -p` may: the same size and mtime. Deleting the file afterwards must not hide that.
CASE(overwritten_with_old_mtime) {
    struct session* session = session_begin(DCPROF_CALL_GRAPH_NONE);
    const int fd = session->fd;
    struct stat status;

    for (int by_mapping = 0; by_mapping <= 1; by_mapping++) {
        const int file = create_code("lib", LOOP, OLD);
        char* bytes = mmap(NULL, CODE_FILE_BYTES, PROT_WRITE, MAP_SHARED, file, 0);
        const __u64 old = sample_code(session, file, OLD);

        EXPECT(has_loop_at(fd, old, OLD));
        COMPARE(rename("lib", "moved") || link("moved", "lib") || unlink("moved"), ==, 0);
        EXPECT(has_loop_at(fd, old, OLD));

        COMPARE(fstat(file, &status), ==, 0);
        usleep(20000);
        if (by_mapping) {
            memcpy(bytes + NEW, bytes + OLD, CODE_BYTES);
        } else {
            write_code(file, LOOP, NEW);
        }
        COMPARE(futimens(file, (struct timespec[]){status.st_atim, status.st_mtim}), ==, 0);
        COMPARE(unlink("lib"), ==, 0);
        FAILS_WITH(cookie_op(fd, DCPROF_IOC_OPEN, old), ESTALE);
        const __u64 new = sample_code(session, file, NEW);
        EXPECT(new != old&& has_loop_at(fd, new, NEW));
    }
}

// A JIT writes to its file all the time, and runs it through a shared or a private mapping.
CASE(generated_code_in_files) {
    struct session* session = session_begin(DCPROF_CALL_GRAPH_FP);

    for (int shared = 0; shared <= 1; shared++) {
        const int file = memfd_create("jit", 0);
        write_code(file, LOOP, OLD);
        const char* code = mmap(NULL, CODE_FILE_BYTES, PROT_READ | PROT_EXEC,
                                shared ? MAP_SHARED : MAP_PRIVATE, file, 0);
        __u64 first = ~0ULL, last = 0, cookies = 0, newest = 0;
        size_t anonymous = 0;

        for (off_t round = 0; round < 100; round++) {
            COMPARE(pwrite(file, "", 1, CODE_FILE_BYTES + round), ==, 1);
            run_loop(code + OLD, 2);
        }
        session_drain(session);
        EACH_SAMPLE(sample, session) {
            const struct dcprof_frame* leaf = leaf_in(sample, code + OLD, CODE_BYTES);
            if (leaf) {
                first = sample->time < first ? sample->time : first;
                last = sample->time > last ? sample->time : last;
                anonymous += DCPROF_PLACE_KIND(leaf->place) == DCPROF_FRAME_ANON;
                cookies += leaf->cookie > newest;
                newest = leaf->cookie > newest ? leaf->cookie : newest;
            }
        }
        COMPARE(anonymous, >, 20);
        // A cookie that is out of date retires within a quarter of a second.
        COMPARE(cookies, <=, shared ? 0 : 2 + (last - first) / 200000000);
    }
}

// A rename between the first sample and the start of the module's watch is no change of the bytes.
CASE(renamed_before_watched) {
    const char* online = "/sys/devices/system/cpu/cpu1/online";
    const int file = create_code("lib", LOOP, OLD);

    // With one CPU, the module's worker has to wait for this process.
    write_text(online, "0");
    struct session* session = session_begin(DCPROF_CALL_GRAPH_NONE);
    usleep(20000);
    COMPARE(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1}), ==, 0);
    const __u64 cookie = sample_code(session, file, OLD);
    COMPARE(rename("lib", "moved"), ==, 0);
    COMPARE(sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0}), ==, 0);
    write_text(online, "1");
    EXPECT(has_loop_at(session->fd, cookie, OLD));
}

CASE(overlay_copy_up) {
    struct session* session = session_begin(DCPROF_CALL_GRAPH_NONE);

    COMPARE(unshare(CLONE_NEWNS), ==, 0);
    COMPARE(mkdir("lower", 0755) || mkdir("upper", 0755) || mkdir("work", 0755), ==, 0);
    close(create_code("lower/lib", LOOP, OLD));
    mkdir("merged", 0755);
    COMPARE(mount("o", "merged", "overlay", 0, "lowerdir=lower,upperdir=upper,workdir=work"), ==,
            0);

    const __u64 below = sample_code(session, open("merged/lib", O_RDONLY), OLD);
    const int copied = open("merged/lib", O_RDWR);
    write_code(copied, LOOP, NEW);
    const __u64 above = sample_code(session, copied, NEW);

    EXPECT(has_loop_at(session->fd, below, OLD) && has_loop_at(session->fd, above, NEW));
    EXPECT(strstr(cookie_path(session->fd, below, NULL), "/merged/lib"));
    EXPECT(strstr(cookie_path(session->fd, above, NULL), "/merged/lib"));
}

CASE(same_path_in_two_containers) {
    struct session* session = session_begin(DCPROF_CALL_GRAPH_NONE);
    __u64 cookies[2];

    for (int i = 0; i < 2; i++) {
        COMPARE(unshare(CLONE_NEWNS), ==, 0);
        mount_scratch("box");
        cookies[i] = sample_new_file(session, "box/app", i ? NEW : OLD);
        await_notice(session->fd, DCPROF_RECORD_COOKIE_NEW, cookies[i]);
        COMPARE(umount2("box", MNT_DETACH), ==, 0);
    }
    EXPECT(has_loop_at(session->fd, cookies[0], OLD) && has_loop_at(session->fd, cookies[1], NEW));
    EXPECT(strstr(cookie_path(session->fd, cookies[0], NULL), "/box/app"));
}

CASE(pin_holds_no_lock) {
    struct session* session = session_begin(DCPROF_CALL_GRAPH_NONE);
    const int file = create_code("lib", LOOP, OLD);

    COMPARE(flock(file, LOCK_EX), ==, 0);
    const __u64 cookie = sample_code(session, file, OLD);
    close(file);
    COMPARE(flock(cookie_op(session->fd, DCPROF_IOC_OPEN, cookie), LOCK_EX), ==, 0);
}

// With the default idle time, while the recording goes on.
CASE(umount_after_idle) {
    struct session* session = session_begin(DCPROF_CALL_GRAPH_NONE);
    const int fd = session->fd;
    __u32 flags;

    COMPARE(unshare(CLONE_NEWNS), ==, 0);
    mount_scratch("disk");
    const __u64 cookie = sample_new_file(session, "disk/app", OLD);
    FAILS_WITH(umount("disk"), EBUSY);
    FAILS_WITH(cookie_op(fd, DCPROF_IOC_FORGET, cookie), EBUSY);
    COMPARE(cookie_op(fd, DCPROF_IOC_ACK, cookie), ==, 0);

    await_notice(fd, DCPROF_RECORD_COOKIE_RETIRED, cookie);
    COMPARE(umount("disk"), ==, 0);
    COMPARE(stats_of(fd).pins_stalled, ==, 0);
    EXPECT(strstr(cookie_path(fd, cookie, &flags), "/disk/app"));
    COMPARE(flags, ==, DCPROF_COOKIE_RETIRED);
    FAILS_WITH(cookie_op(fd, DCPROF_IOC_OPEN, cookie), ENOENT);
    COMPARE(sample_new_file(session, "later", OLD), >, cookie);
}

CASE(pin_on_root_mount_stays) {
    struct session* session = session_begin(DCPROF_CALL_GRAPH_NONE);
    const __u64 cookies[] = {sample_code(session, create_code("/on_root", LOOP, 0), 0),
                             sample_code(session, create_code("elsewhere", LOOP, 0), 0)};
    __u32 flags;

    COMPARE(strcmp(cookie_path(session->fd, cookies[0], NULL), "/on_root"), ==, 0);
    set_parameter("idle_ms", 1000);
    for (int i = 0; i < 2; i++) {
        COMPARE(cookie_op(session->fd, DCPROF_IOC_ACK, cookies[i]), ==, 0);
    }
    await_notice(session->fd, DCPROF_RECORD_COOKIE_RETIRED, cookies[1]);
    cookie_path(session->fd, cookies[0], &flags);
    COMPARE(flags & DCPROF_COOKIE_RETIRED, ==, 0);
    COMPARE(unlink("/on_root"), ==, 0);
}

CASE(stalled_reader) {
    set_parameter("idle_ms", 0);
    struct session* session = session_begin(DCPROF_CALL_GRAPH_NONE);

    COMPARE(unshare(CLONE_NEWNS), ==, 0);
    mount_scratch("disk");
    const __u64 cookie = sample_new_file(session, "disk/app", OLD);
    usleep(800000);
    FAILS_WITH(umount("disk"), EBUSY);

    set_parameter("stall_ms", 100);
    await_notice(session->fd, DCPROF_RECORD_COOKIE_RETIRED, cookie);
    COMPARE(umount("disk"), ==, 0);
    COMPARE(stats_of(session->fd).pins_stalled, >, 0);
}

CASE(several_readers) {
    set_parameter("idle_ms", 0);
    struct session* first = session_begin(DCPROF_CALL_GRAPH_NONE);
    struct session* second = session_begin(DCPROF_CALL_GRAPH_FP);
    const int file = create_code("app", LOOP, OLD);
    const __u64 cookie = sample_code(first, file, OLD);
    char path[PATH_MAX];

    COMPARE(sample_code(second, file, OLD), ==, cookie);
    const int late = open(DCPROF_DEVICE, O_RDWR);
    await_notice(second->fd, DCPROF_RECORD_COOKIE_NEW, cookie);
    await_notice(late, DCPROF_RECORD_COOKIE_NEW, cookie);

    // The pin waits for every reader that is still there.
    session_close(first);
    COMPARE(cookie_op(second->fd, DCPROF_IOC_ACK, cookie), ==, 0);
    usleep(800000);
    EXPECT(has_loop_at(late, cookie, OLD));
    COMPARE(cookie_op(late, DCPROF_IOC_ACK, cookie), ==, 0);
    await_notice(late, DCPROF_RECORD_COOKIE_RETIRED, cookie);

    // And so does the name.
    COMPARE(cookie_op(late, DCPROF_IOC_FORGET, cookie), ==, 0);
    COMPARE(strcmp(cookie_name(second->fd, cookie), "app"), ==, 0);
    COMPARE(cookie_op(second->fd, DCPROF_IOC_FORGET, cookie), ==, 0);
    FAILS_WITH(dcprof_lookup_dcookie(late, cookie, path, sizeof(path)), EINVAL);
    COMPARE(sample_code(second, file, OLD), >, cookie);

    session_close(second);
    close(late);
    COMPARE(stats_of(open(DCPROF_DEVICE, O_RDWR)).cookies, ==, 0);
    for (int readers = 1; readers < 16; readers++) {
        COMPARE(open(DCPROF_DEVICE, O_RDWR), >=, 0);
    }
    FAILS_WITH(open(DCPROF_DEVICE, O_RDWR), EUSERS);
}

// Prints the path of the cookie in $COOKIE, having opened it.
CASE(print_cookie) {
    const char* text = getenv("COOKIE");
    const int fd = open(DCPROF_DEVICE, O_RDWR);

    EXPECT(text);
    const __u64 cookie = strtoull(text, NULL, 10);
    COMPARE(cookie_op(fd, DCPROF_IOC_OPEN, cookie), >=, 0);
    puts(cookie_path(fd, cookie, NULL));
}
