// SPDX-License-Identifier: GPL-2.0-or-later
// Both shares run the same loop, so they are 70 and 30 in time and in cycles alike.
#include "cli/known_workload.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <ctime>
#include <thread>

#include "base/error.h"
#include "process/proc_maps.h"

namespace dcprof::cli {
namespace known_shape {
namespace {

/// Called through these, the functions are neither inlined nor cloned.
using Function = void (*volatile)(uint64_t);

/// After a call, it keeps the caller's frame on the stack.
inline void stay() {
    asm volatile("" ::: "memory");
}

void spin(uint64_t rounds) {
    for (uint64_t round = 0; round < rounds; round++) {
        asm volatile("" : "+r"(round));
    }
}

template <uint64_t kTenths>
void part(uint64_t rounds) {
    const Function work = spin;
    work(rounds * kTenths);
    stay();
}

void descend(uint64_t depth) {
    // Short beside a sample's period, so that the noise is that of chance alone.
    constexpr uint64_t kRounds = 10'000;
    if (depth > 1) {
        const Function deeper = descend;
        deeper(depth - 1);
    } else {
        const Function major = part<7>;
        const Function minor = part<3>;
        for (uint64_t turn = 0; turn < 50; turn++) {
            major(kRounds + turn * 397 % 5000);
            minor(kRounds + turn * 397 % 5000);
        }
    }
    stay();
}

Nanoseconds own_cpu_time() {
    timespec now{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * kSecond + now.tv_nsec;
}

/// It stays until the channel closes, so that its mappings can be read to the end.
[[noreturn]] void serve(int channel) {
    Nanoseconds time = 0;
    while (::recv(channel, &time, sizeof time, 0) == sizeof time) {
        const Nanoseconds before = own_cpu_time();
        const Function work = descend;
        for (const Nanoseconds end = monotonic_now() + time; monotonic_now() < end;) {
            work(KnownWorkload::kDepth);
        }
        time = own_cpu_time() - before;
        ::send(channel, &time, sizeof time, MSG_NOSIGNAL);
    }
    ::_exit(0);
}

Offset offset_of(void (*function)(uint64_t)) {
    const auto address = reinterpret_cast<uintptr_t>(function);
    for (const process::ProcMapping& entry :
         process::read_maps(::getpid()).value_or(std::vector<process::ProcMapping>{})) {
        if (entry.mapping.start <= address && address < entry.mapping.end) {
            return address - entry.mapping.start + entry.mapping.offset;
        }
    }
    fail("cannot find dcprof's own code in /proc/self/maps; mount /proc");
}

}  // namespace
}  // namespace known_shape

KnownWorkload::KnownWorkload() {
    std::array<int, 2> ends{-1, -1};
    const bool paired = ::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0;
    channel_.reset(ends[0]);
    const Fd far_end(ends[1]);
    pid_ = paired ? ::fork() : -1;
    if (pid_ < 0) {
        fail("cannot start the workload: {}", error_text(errno));
    }
    if (pid_ == 0) {
        channel_.reset();
        // On a thread of its own, its stack holds nothing else.
        std::thread(known_shape::serve, far_end.get()).join();
    }
}

KnownWorkload::~KnownWorkload() {
    ::kill(pid_, SIGKILL);
    ::waitpid(pid_, nullptr, 0);
}

KnownWorkload::Functions KnownWorkload::functions() {
    using known_shape::offset_of;
    return {offset_of(known_shape::descend), offset_of(known_shape::part<7>),
            offset_of(known_shape::part<3>)};
}

void KnownWorkload::run(Nanoseconds duration) const {
    ::send(channel_.get(), &duration, sizeof duration, MSG_NOSIGNAL);
}

std::optional<Nanoseconds> KnownWorkload::cpu_time() const {
    Nanoseconds time = 0;
    const ssize_t size = ::recv(channel_.get(), &time, sizeof time, MSG_DONTWAIT);
    if (size == 0) {
        fail("the workload was killed; run the test again");
    }
    return size == sizeof time ? std::optional(time) : std::nullopt;
}

}  // namespace dcprof::cli
