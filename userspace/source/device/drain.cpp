// SPDX-License-Identifier: GPL-2.0-or-later
// Empties the module's rings. Once the queue is half full, samples go in without their stack
// copies. When it is full the thread waits and the rings fill, so it is always the module that
// drops samples and counts them.
#include "source/device/drain.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>

#include "base/error.h"

namespace dcprof::source {
namespace {

constexpr size_t kLeastQueueBytes = 16 * kMiB;
constexpr size_t kQueueBytesPerCpu = 1 * kMiB;
constexpr size_t kLeastBlockBytes = 512 * kKiB;
constexpr uint32_t kRunBytes = 16 * kKiB;
constexpr size_t kSpareBlocks = 3;
constexpr Nanoseconds kDrainInterval = 200 * kMillisecond;
/// A cookie is announced a moment before its first sample is written, and that sample is what
/// has the file read, in a race with whoever may overwrite it.
constexpr Nanoseconds kDrainIntervalAfterNews = 5 * kMillisecond;
constexpr int kDrainPriority = -10;

MemoryMap checked(MemoryMap map) {
    if (!map) {
        fail("cannot map memory for the module's samples: {}; lower --ring-size",
             error_text(errno));
    }
    return map;
}

}  // namespace

DeviceDrain::DeviceDrain(const Device& device, const dcprof_config& config)
    : device_(device),
      config_(config),
      // A ring's spare room is for the longest record.
      block_bytes_(std::max<size_t>(kLeastBlockBytes,
                                    config.ring_map_bytes - config.ring_bytes + kRunBytes)),
      most_blocks_(std::max(kLeastQueueBytes, kQueueBytesPerCpu * device.info().nr_cpus) /
                   block_bytes_),
      controls_(
          checked({device.fd(), 0, config.control_map_bytes, PROT_READ | PROT_WRITE, MAP_SHARED})),
      ready_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      end_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      rings_(device.info().nr_cpus),
      heads_(device.info().nr_cpus) {
    if (!ready_ || !end_) {
        fail("cannot make an eventfd: {}", error_text(errno));
    }
    thread_ = std::thread(&DeviceDrain::run, this);
}

DeviceDrain::~DeviceDrain() {
    end_thread();
}

bool DeviceDrain::exchange(RecordBlock& block) {
    const std::lock_guard lock(mutex_);
    if (block.memory && spare_.size() < kSpareBlocks) {
        spare_.push_back({std::move(block.memory)});
    }
    block = {};
    if (full_.empty()) {
        eventfd_t count = 0;
        ::eventfd_read(ready_.get(), &count);
        if (failure_) {
            std::rethrow_exception(failure_);
        }
        return false;
    }
    block = std::move(full_.front());
    full_.pop_front();
    has_room_.notify_one();
    return true;
}

void DeviceDrain::end_thread() {
    if (thread_.joinable()) {
        {
            const std::lock_guard lock(mutex_);
            ending_ = true;
        }
        has_room_.notify_one();
        ::eventfd_write(end_.get(), 1);
        thread_.join();
    }
}

void DeviceDrain::finish() {
    end_thread();
    drain_once();
}

void DeviceDrain::run() {
    ::setpriority(PRIO_PROCESS, static_cast<id_t>(::gettid()), kDrainPriority);
    try {
        for (bool news = false;; news = drain_once()) {
            wait_for_work(news ? kDrainIntervalAfterNews : kDrainInterval);
            const std::lock_guard lock(mutex_);
            if (ending_) {
                return;
            }
        }
    } catch (...) {
        const std::lock_guard lock(mutex_);
        failure_ = std::current_exception();
        ::eventfd_write(ready_.get(), 1);
    }
}

void DeviceDrain::wait_for_work(Nanoseconds timeout) const {
    std::array<pollfd, 2> waited{{{device_.fd(), POLLIN, 0}, {end_.get(), POLLIN, 0}}};
    ::poll(waited.data(), waited.size(), static_cast<int>(timeout / kMillisecond));
}

// The order is what the ABI's two promises call for. A sample below a head has a NEW notice that
// can be read after that head was. A cookie that retired has all its samples below the heads that
// are read after its notice, which are those of the next round.
bool DeviceDrain::drain_once() {
    auto* controls = reinterpret_cast<dcprof_ring_control*>(controls_.data());
    for (uint32_t cpu = 0; cpu < heads_.size(); ++cpu) {
        heads_[cpu] = std::atomic_ref(controls[cpu].head).load(std::memory_order_acquire);
    }
    const std::vector<dcprof_notice> retired = std::exchange(retired_, {});
    const bool news = read_notices();
    for (uint32_t cpu = 0; cpu < heads_.size(); ++cpu) {
        if (heads_[cpu] != controls[cpu].tail) {
            drain_ring(cpu, heads_[cpu]);
        }
    }
    for (const dcprof_notice& notice : retired) {
        append(reinterpret_cast<const std::byte*>(&notice), sizeof notice);
    }
    hand_over();
    return news;
}

bool DeviceDrain::read_notices() {
    bool news = false;
    std::array<std::byte, 4 * kKiB> buffer;
    for (ssize_t count = 0; (count = ::read(device_.fd(), buffer.data(), buffer.size())) > 0;) {
        for (const std::byte* at = buffer.data(); at < buffer.data() + count;) {
            const auto record = load<dcprof_record>(at);
            if (record.type == DCPROF_RECORD_COOKIE_RETIRED) {
                retired_.push_back(load<dcprof_notice>(at));
                retired_.back().record.size = sizeof(dcprof_notice);
            } else {
                append(at, record.size);
                news = true;
            }
            at += record.size;
        }
    }
    return news;
}

void DeviceDrain::drain_ring(uint32_t cpu, uint32_t head) {
    if (!rings_[cpu]) {
        rings_[cpu] = checked({device_.fd(), DCPROF_RING_OFFSET(&config_, cpu),
                               config_.ring_map_bytes, PROT_READ, MAP_SHARED});
    }
    const std::byte* ring = rings_[cpu].data();
    const std::atomic_ref shared_tail(
        reinterpret_cast<dcprof_ring_control*>(controls_.data())[cpu].tail);
    for (uint32_t tail = shared_tail.load(std::memory_order_relaxed); tail != head;) {
        // A run of records ends with the first that reaches its limit, and is copied at once.
        const uint32_t start = tail & (config_.ring_bytes - 1);
        const uint32_t limit = std::min({head - tail, config_.ring_bytes - start, kRunBytes});
        uint32_t run = 0;
        uint32_t size = 0;
        do {
            run += size = load<dcprof_record>(ring + start + run).size;
        } while (run < limit && size >= sizeof(dcprof_record));
        if (size < sizeof(dcprof_record) || size > run || run > head - tail || run > block_bytes_) {
            fail("the module wrote a record of {} bytes on CPU {}; please report this", size, cpu);
        }
        if (is_behind_ && config_.stack_bytes != 0) [[unlikely]] {
            append_without_copies(ring + start, run);
        } else {
            append(ring + start, run);
        }
        tail += run;
        shared_tail.store(tail, std::memory_order_release);
    }
}

void DeviceDrain::append_without_copies(const std::byte* records, size_t size) {
    for (const std::byte* at = records; at < records + size; at += load<dcprof_record>(at).size) {
        const auto record = load<dcprof_record>(at);
        auto sample =
            record.type == DCPROF_RECORD_SAMPLE ? load<dcprof_sample>(at) : dcprof_sample{};
        if ((sample.flags & DCPROF_SAMPLE_STACK) == 0) {
            append(at, record.size);
            continue;
        }
        sample.flags &= ~DCPROF_SAMPLE_STACK;
        sample.record.size = sample.frames_at + sample.nr_kernel * sizeof(uint64_t) +
                             sample.nr_user * sizeof(dcprof_frame);
        append(at, sample.record.size);
        std::memcpy(filling_.memory.data() + filling_.used - sample.record.size, &sample,
                    sizeof sample);
        ++copies_dropped_;
    }
}

void DeviceDrain::append(const std::byte* record, size_t size) {
    if (filling_.used + size > filling_.memory.size()) [[unlikely]] {
        hand_over();
        std::unique_lock lock(mutex_);
        has_room_.wait(lock, [this] { return full_.size() < most_blocks_ || ending_; });
        if (spare_.empty()) {
            filling_ = {checked(
                {-1, 0, block_bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS})};
        } else {
            filling_ = std::move(spare_.back());
            spare_.pop_back();
        }
    }
    std::memcpy(filling_.memory.data() + filling_.used, record, size);
    filling_.used += size;
}

void DeviceDrain::hand_over() {
    if (filling_.used == 0) {
        return;
    }
    const std::lock_guard lock(mutex_);
    is_behind_ = full_.size() >= most_blocks_ / 2;
    // While the recorder is behind, small rounds share a block, or they would fill the queue.
    if (!full_.empty() && full_.back().used + filling_.used <= block_bytes_) {
        std::memcpy(full_.back().memory.data() + full_.back().used, filling_.memory.data(),
                    filling_.used);
        full_.back().used += std::exchange(filling_.used, 0);
        return;
    }
    full_.push_back(std::exchange(filling_, {}));
    ::eventfd_write(ready_.get(), 1);
}

}  // namespace dcprof::source
