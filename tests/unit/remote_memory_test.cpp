// SPDX-License-Identifier: GPL-2.0-or-later
// Reading another process: its memory in both ways, and its list of mappings.
#include "process/remote_memory.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "process/proc_maps.h"
#include "process/remote_thread.h"
#include "unit.h"

using namespace dcprof;

namespace {

void check_reads_across_pages() {
    const auto page = static_cast<size_t>(getpagesize());
    const MemoryMap memory(-1, 0, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
    for (size_t i = 0; i < memory.size(); i++) {
        memory.data()[i] = static_cast<std::byte>(i % 251);
    }
    munmap(memory.data() + 2 * page, page);
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pause();
        _exit(0);
    }
    // Here something else could take the hole, and be unmapped with the rest.
    ck_assert(mmap(memory.data() + 2 * page, page, PROT_NONE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != MAP_FAILED);

    std::string outcomes;
    process::with_thread_stopped(child, [&](const UserState&) {
        process::RemoteMemory remote(child);
        const auto attempt = [&](size_t from, size_t size) {
            std::vector<std::byte> bytes(size);
            const bool read = remote.read(reinterpret_cast<uint64_t>(memory.data() + from), bytes);
            outcomes += !read                                                   ? "failed "
                        : memcmp(bytes.data(), memory.data() + from, size) == 0 ? "right "
                                                                                : "wrong ";
        };
        attempt(page - 3, 8);
        attempt(1, 2 * page - 1);
        attempt(2 * page - 3, 4);
        attempt(2 * page - 3, 3);
    });
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    ASSERT_TEXT(outcomes, "right right failed right ");
}

}  // namespace

TEST(reads_cross_pages_and_stop_at_a_hole) {
    check_reads_across_pages();
}

TEST(so_do_reads_by_ptrace) {
    std::array<sock_filter, 4> filter = {{
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    }};
    const sock_fprog program{filter.size(), filter.data()};
    ck_assert_int_eq(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    ck_assert_int_eq(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
    check_reads_across_pages();
}

TEST(only_executable_mappings_are_listed) {
    const auto entries = process::parse_maps(
        "1000-2000 r--p 00000000 fe:01 7       /bin/app\n"
        "2000-3000 r-xp 00001000 103:0a 12345   /opt/my app (deleted)\n"
        "4000-5000 rwxp 00000000 00:00 0 \n"
        "6000-7000 r-xs 00000000 00:01 9        /dev/zero (deleted)\n"
        "8000-9000 r-xp 00000000 00:00 0        [vdso]\n");
    ck_assert_uint_eq(entries.size(), 4);
    ASSERT_TEXT(entries[0].path, "/opt/my app");
    ck_assert(entries[0].deleted && entries[0].inode == 12345);
    ck_assert(entries[0].mapping.offset == 0x1000 && entries[0].mapping.end == 0x3000);
    ck_assert(entries[0].mapping.kind == CodeKind::file);
    ck_assert(entries[1].mapping.kind == CodeKind::anonymous);
    ck_assert(entries[2].mapping.kind == CodeKind::anonymous);
    ck_assert(entries[3].mapping.kind == CodeKind::vdso);
}
