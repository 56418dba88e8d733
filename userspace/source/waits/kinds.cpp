// SPDX-License-Identifier: GPL-2.0-or-later
// The system calls are those of the machine that the tool was built for.
#include "source/waits/kinds.h"

#include <fmt/format.h>
#include <sys/syscall.h>

#include <algorithm>

#include "binary/symbol_table.h"

namespace dcprof::source::waits {
namespace {

// These are newer than some C libraries, and have one number on all architectures.
constexpr int kUringEnter = 426;
constexpr int kClone3 = 435;
constexpr int kEpollWait2 = 441;
constexpr int kFutexWaitMany = 449;
constexpr int kFutexWake = 454;
constexpr int kFutexWait = 455;

// clang-format off
constexpr auto kLockCalls = std::to_array<int>({
    SYS_futex, kFutexWait, kFutexWaitMany, SYS_semop, SYS_semtimedop, SYS_flock, SYS_fcntl});
constexpr auto kSleepCalls = std::to_array<int>({
    SYS_nanosleep, SYS_clock_nanosleep, SYS_restart_syscall, SYS_rt_sigsuspend, SYS_rt_sigtimedwait,
    SYS_wait4, SYS_waitid, SYS_clone, kClone3,
#ifdef __x86_64__
    SYS_pause, SYS_vfork,
#endif
});
constexpr auto kPollCalls = std::to_array<int>({
    SYS_epoll_pwait, kEpollWait2, SYS_ppoll, SYS_pselect6,
#ifdef __x86_64__
    SYS_epoll_wait, SYS_poll, SYS_select,
#endif
});
constexpr auto kTransferCalls = std::to_array<int>({
    SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_pread64, SYS_pwrite64, SYS_preadv, SYS_pwritev,
    SYS_preadv2, SYS_pwritev2, SYS_sendfile, SYS_splice, SYS_copy_file_range, SYS_fsync,
    SYS_fdatasync, SYS_sync, SYS_syncfs, SYS_sync_file_range, SYS_msync, SYS_fallocate, SYS_openat,
    SYS_getdents64, SYS_accept, SYS_accept4, SYS_connect, SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg,
    SYS_sendto, SYS_sendmsg, SYS_sendmmsg, SYS_msgrcv, SYS_msgsnd, SYS_mq_timedreceive,
    SYS_mq_timedsend, SYS_io_getevents, kUringEnter});
/// By these a thread only tells another to go on.
constexpr auto kReleaseCalls = std::to_array<int>({
    SYS_kill, SYS_tkill, SYS_tgkill, SYS_futex, kFutexWake});
// clang-format on

bool is_among(std::span<const int> calls, int call) {
    return std::ranges::find(calls, call) != calls.end();
}

Event wait_event(std::string_view name, std::string_view description) {
    return {.name = std::string(name),
            .description = std::string(description),
            .type = event_type::kSoftware,
            .config = event_type::kContextSwitches,
            .period = 1,
            .unit = Unit::nanoseconds,
            .off_cpu = true};
}

WaitKind kind_of(const dcprof_wait& wait) {
    const auto has = [&](uint32_t flag) { return (wait.flags & flag) != 0; };
    if (has(DCPROF_WAIT_IO) || is_among(kTransferCalls, wait.syscall)) {
        return WaitKind::io;
    }
    // A wait for a lock that the timer has ended was a nap between two looks at a queue.
    if (is_among(kLockCalls, wait.syscall)) {
        return has(DCPROF_WAIT_BY_INTERRUPT) ? WaitKind::sleep : WaitKind::lock;
    }
    // PostgreSQL waits for a row in epoll, and the backend that had it sends a signal.
    if (is_among(kPollCalls, wait.syscall)) {
        return is_among(kReleaseCalls, wait.waker_syscall) ? WaitKind::lock : WaitKind::io;
    }
    if (has(DCPROF_WAIT_KERNEL_THREAD) || is_among(kSleepCalls, wait.syscall)) {
        return WaitKind::sleep;
    }
    // The kernel's own mutexes and semaphores, as that of the mappings.
    return has(DCPROF_WAIT_UNINTERRUPTIBLE) && !has(DCPROF_WAIT_BY_INTERRUPT) ? WaitKind::lock
                                                                              : WaitKind::other;
}

}  // namespace

std::vector<Event> events() {
    return {wait_event(kBlockedEvent, "Nanoseconds that a thread was blocked"),
            wait_event(kWakeUpEvent, "The same, under the stack that woke it"),
            wait_event(kRunnableEvent, "Nanoseconds that a thread waited for a CPU")};
}

Symbol Marks::of_kind(WaitKind kind) {
    return {.name = fmt::format("[{}]", kWaitWords[static_cast<size_t>(kind)]), .size = 1};
}

Symbol Marks::of_waker(const ThreadState* thread) {
    return {.name = fmt::format("{}{}]", kWakerPrefix,
                                thread != nullptr ? thread->name : "an interrupt"),
            .start = thread != nullptr ? thread->tid : 0,
            .size = 1};
}

const std::string& Marks::variable_at(const Frame& in_image, uint64_t address) {
    static const std::string none;
    constexpr size_t kMostRemembered = 4096;
    const auto& image = files_.open(in_image.file).found.image;
    const uint64_t in_file =
        image ? image->info().address_of(in_image.offset()) + (address - in_image.address) : 0;
    if (!image || std::ranges::none_of(image->elf_file().sections(), [&](const auto& section) {
            return section.address != 0 && in_file - section.address < section.size;
        })) {
        return none;
    }
    if (variables_.size() == kMostRemembered) {
        variables_.clear();
    }
    const auto [known, is_new] = variables_.try_emplace({in_image.file, in_file});
    if (is_new) {
        known->second = binary::variable_at(image->elf_file(), in_file);
    }
    return known->second;
}

Symbol Marks::of_wait(const dcprof_wait& wait, const Trace& trace) {
    const WaitKind kind = kind_of(wait);
    Symbol mark = of_kind(kind);
    if (kind != WaitKind::lock || (wait.syscall != SYS_futex && wait.syscall != kFutexWait)) {
        return mark;
    }
    mark.start = wait.argument;
    FileKey tried = kNoFile;
    for (const Frame& frame : trace.user) {
        if (frame.kind() != CodeKind::file || std::exchange(tried, frame.file) == frame.file) {
            continue;
        }
        if (const std::string& name = variable_at(frame, wait.argument); !name.empty()) {
            mark.name.insert(mark.name.size() - 1, " " + name);
            break;
        }
    }
    return mark;
}

}  // namespace dcprof::source::waits
