// SPDX-License-Identifier: GPL-2.0-or-later
// A /dev/dcprof with many CPUs, for a machine that has few. Linked with the whole tool, it stands
// in for four of its system calls. A thread fills the rings as the module would: it never waits
// for the reader, and it counts what does not fit.
//
// $SIMULATED_CPUS is their number. Each replays $SIMULATED_RECORDING from a place of its own.
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <thread>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "replay.h"

extern "C" {
int __real_open(const char* path, int flags, mode_t mode);
int __real_ioctl(int fd, unsigned long request, void* argument);
ssize_t __real_read(int fd, void* buffer, size_t size);
void* __real_mmap(void* at, size_t size, int protection, int flags, int fd, off_t offset);
}

namespace dcprof::test {
namespace {

constexpr uint32_t kLongestRecord = 256 * kKiB;
constexpr uint32_t kFirstPid = 1'000'000;

std::string setting(const char* name) {
    const char* value = std::getenv(name);
    if (value == nullptr) {
        fail("${} is not set", name);
    }
    return value;
}

class SimulatedDevice {
public:
    /// What the tool holds, and polls.
    int open() { return fd_ = ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); }
    bool is(int fd) const { return fd >= 0 && fd == fd_; }
    int memory_fd() const { return file_.get(); }
    int call(unsigned long request, void* argument);
    ssize_t read_notice(void* buffer);

private:
    void configure(dcprof_config& config);
    void produce(const std::stop_token& stop);
    bool write_sample(uint32_t cpu, Nanoseconds time);
    const std::string& path_of(uint64_t cookie) const {
        return replay_->paths.at(cookie - DCPROF_COOKIE_FIRST);
    }

    int fd_ = -1;
    uint32_t cpus_ = 0;
    dcprof_config config_{};
    Nanoseconds interval_ = 0;
    Fd file_;
    MemoryMap memory_;
    std::optional<Replay> replay_;
    std::vector<size_t> next_;  ///< By CPU: its next sample of the replay.
    size_t announced_ = 0;
    std::atomic<uint64_t> kept_ = 0;
    std::atomic<uint64_t> lost_ = 0;
    std::jthread producer_;
};

int SimulatedDevice::call(unsigned long request, void* argument) {
    switch (request) {
    case DCPROF_IOC_INFO:
        cpus_ = static_cast<uint32_t>(parse_unsigned(setting("SIMULATED_CPUS")).value_or(1));
        *static_cast<dcprof_info*>(argument) = {.abi_version = DCPROF_ABI_VERSION,
                                                .nr_cpus = cpus_,
                                                .max_events = 1,
                                                .max_frequency = 1'000'000,
                                                .max_ring_bytes = 256 * kMiB,
                                                .max_ids = 1};
        return 0;
    case DCPROF_IOC_CONFIGURE:
        configure(*static_cast<dcprof_config*>(argument));
        return 0;
    case DCPROF_IOC_START:
        producer_ = std::jthread([this](const std::stop_token& stop) { produce(stop); });
        return 0;
    case DCPROF_IOC_STOP:
        producer_ = {};
        return 0;
    case DCPROF_IOC_STATS:
        static_cast<dcprof_stats*>(argument)->taken = kept_ + lost_;
        static_cast<dcprof_stats*>(argument)->lost[DCPROF_LOST_RING_FULL] = lost_;
        return 0;
    case DCPROF_IOC_LOOKUP: {
        const auto& lookup = *static_cast<dcprof_lookup*>(argument);
        return std::snprintf(reinterpret_cast<char*>(lookup.buffer), lookup.length, "%s",
                             path_of(lookup.cookie).c_str());
    }
    case DCPROF_IOC_OPEN:
        return __real_open(path_of(static_cast<dcprof_cookie_op*>(argument)->cookie).c_str(),
                           O_RDONLY | O_CLOEXEC, 0);
    default:
        return 0;  // Pins and rows concern the module alone.
    }
}

void SimulatedDevice::configure(dcprof_config& config) {
    config.control_map_bytes = static_cast<uint32_t>(
        (cpus_ * sizeof(dcprof_ring_control) / kLongestRecord + 1) * kLongestRecord);
    config.ring_map_bytes = config.ring_bytes + kLongestRecord;
    config_ = config;
    interval_ = kSecond / reinterpret_cast<const dcprof_event*>(config.events)->period;
    replay_.emplace(setting("SIMULATED_RECORDING"), config.call_graph != DCPROF_CALL_GRAPH_NONE);
    for (uint32_t cpu = 0; cpu < cpus_; ++cpu) {
        next_.push_back(replay_->places.size() * cpu / cpus_);
    }

    const size_t size = DCPROF_RING_OFFSET(&config, cpus_);
    file_ = Fd(::memfd_create("rings", MFD_CLOEXEC));
    if (::ftruncate(file_.get(), static_cast<off_t>(size)) == 0) {
        memory_ = {file_.get(), 0, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE};
    }
    if (!memory_) {
        fail("cannot make the simulated rings: {}", error_text(errno));
    }
}

ssize_t SimulatedDevice::read_notice(void* buffer) {
    eventfd_t wake_ups = 0;
    ::eventfd_read(fd_, &wake_ups);
    if (announced_ == replay_->paths.size()) {
        errno = EAGAIN;
        return -1;
    }
    const dcprof_notice notice{.record = {DCPROF_RECORD_COOKIE_NEW, sizeof notice},
                               .cookie = DCPROF_COOKIE_FIRST + announced_++};
    std::memcpy(buffer, &notice, sizeof notice);
    return sizeof notice;
}

/// Returns whether the ring has reached its watermark.
bool SimulatedDevice::write_sample(uint32_t cpu, Nanoseconds time) {
    dcprof_ring_control& control = reinterpret_cast<dcprof_ring_control*>(memory_.data())[cpu];
    const dcprof_sample& model = replay_->at(replay_->places[next_[cpu]]);
    // Samples that are further apart in time have less in common.
    const size_t stride = std::max<size_t>(1, interval_ / model.period);
    next_[cpu] = (next_[cpu] + stride) % replay_->places.size();
    const uint32_t head = control.head + model.record.size;
    const uint32_t used = head - std::atomic_ref(control.tail).load(std::memory_order_acquire);
    if (used > config_.ring_bytes) {
        lost_.store(lost_ + 1, std::memory_order_relaxed);
        return true;
    }
    auto* sample =
        static_cast<dcprof_sample*>(std::memcpy(memory_.data() + DCPROF_RING_OFFSET(&config_, cpu) +
                                                    (control.head & (config_.ring_bytes - 1)),
                                                &model, model.record.size));
    sample->time = time;
    sample->cpu = cpu;
    sample->task.pid = sample->task.tid = kFirstPid + cpu;
    std::atomic_ref(control.head).store(head, std::memory_order_release);
    kept_.store(kept_ + 1, std::memory_order_relaxed);
    return used >= config_.watermark;
}

/// Ends with a line on standard output: samples kept and lost, and this thread's CPU seconds.
void SimulatedDevice::produce(const std::stop_token& stop) {
    ::pthread_setname_np(::pthread_self(), "simulation");
    for (Nanoseconds due = monotonic_now(); !stop.stop_requested();) {
        std::this_thread::sleep_for(std::chrono::nanoseconds(std::max(interval_, kMillisecond)));
        const uint64_t rounds = std::min<uint64_t>((monotonic_now() - due) / interval_, 64);
        bool wake = false;
        for (uint32_t cpu = 0; cpu < cpus_; ++cpu) {
            for (uint64_t round = 0; round < rounds; ++round) {
                wake |= write_sample(cpu, due + round * interval_);
            }
        }
        due += rounds * interval_;
        if (wake) {
            ::eventfd_write(fd_, 1);
        }
    }
    timespec used{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    fmt::print("{} {} {}.{:09}\n", kept_.load(), lost_.load(), used.tv_sec, used.tv_nsec);
}

SimulatedDevice& device() {
    static SimulatedDevice the_device;
    return the_device;
}

}  // namespace
}  // namespace dcprof::test

using dcprof::test::device;

extern "C" int __wrap_open(const char* path, int flags, mode_t mode) {
    return std::strcmp(path, DCPROF_DEVICE) == 0 ? device().open() : __real_open(path, flags, mode);
}

extern "C" int __wrap_ioctl(int fd, unsigned long request, void* argument) {
    return device().is(fd) ? device().call(request, argument) : __real_ioctl(fd, request, argument);
}

extern "C" ssize_t __wrap_read(int fd, void* buffer, size_t size) {
    return device().is(fd) ? device().read_notice(buffer) : __real_read(fd, buffer, size);
}

extern "C" void* __wrap_mmap(void* at, size_t size, int protection, int flags, int fd,
                             off_t offset) {
    return __real_mmap(at, size, protection, flags, device().is(fd) ? device().memory_fd() : fd,
                       offset);
}
