// SPDX-License-Identifier: GPL-2.0-or-later
// Empties the module's rings. Once the queue is half full, samples go in without their stack
// copies. When it is full the rings are left to fill, so it is always the module that
// drops samples and counts them.
#include "source/module/drain.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/error.h"
#include "source/module/stack_copies.h"

namespace dcprof::source {
namespace {

constexpr size_t kLeastQueueBytes = 16 * kMiB;
/// Until an image has rows, one deep stack brings 200 MB of copies a second.
constexpr size_t kLeastQueueBytesForCopies = 128 * kMiB;
constexpr size_t kQueueBytesPerCpu = 1 * kMiB;
constexpr uint32_t kRunBytes = 16 * kKiB;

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
      queue_bytes_(std::max(config.stack_bytes != 0 ? kLeastQueueBytesForCopies : kLeastQueueBytes,
                            kQueueBytesPerCpu * device.info().nr_cpus)),
      controls_(
          checked({device.fd(), 0, config.control_map_bytes, PROT_READ | PROT_WRITE, MAP_SHARED})),
      rings_(device.info().nr_cpus),
      heads_(device.info().nr_cpus),
      queue_([this] { return drain_rings(); }, 0) {
    queue_.watch(device.fd());
}

std::vector<DrainQueue::Piece> DeviceDrain::take() {
    const auto lock = queue_.lock();
    drain_rings();
    return queue_.take();
}

// The order is what the ABI's two promises call for. A sample below a head has a NEW notice that
// can be read after that head was. A cookie that retired has all its samples below the heads that
// are read after its notice, which are those of the next round.
bool DeviceDrain::drain_rings() {
    if (queue_.bytes_in_use() >= queue_bytes_) {
        return false;
    }
    auto* controls = reinterpret_cast<dcprof_ring_control*>(controls_.data());
    for (uint32_t cpu = 0; cpu < heads_.size(); ++cpu) {
        heads_[cpu] = std::atomic_ref(controls[cpu].head).load(std::memory_order_acquire);
    }
    const std::vector<dcprof_notice> retired = std::exchange(retired_, {});
    read_notices();
    for (uint32_t cpu = 0; cpu < heads_.size(); ++cpu) {
        if (heads_[cpu] != controls[cpu].tail) {
            drain_ring(cpu, heads_[cpu]);
        }
    }
    for (const dcprof_notice& notice : retired) {
        append(reinterpret_cast<const std::byte*>(&notice), sizeof notice);
    }
    return true;
}

void DeviceDrain::read_notices() {
    std::array<std::byte, 4 * kKiB> buffer;
    for (ssize_t count = 0; (count = ::read(device_.fd(), buffer.data(), buffer.size())) > 0;) {
        for (const std::byte* at = buffer.data(); at < buffer.data() + count;) {
            const auto record = load<dcprof_record>(at);
            if (record.type == DCPROF_RECORD_COOKIE_RETIRED) {
                retired_.push_back(load<dcprof_notice>(at));
                retired_.back().record.size = sizeof(dcprof_notice);
            } else {
                append(at, record.size);
            }
            at += record.size;
        }
    }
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
        if (size < sizeof(dcprof_record) || size > run || run > head - tail ||
            run > DrainQueue::kLargestRecord) {
            fail("the module wrote a record of {} bytes on CPU {}; please report this", size, cpu);
        }
        if (config_.stack_bytes != 0 && queue_.bytes_in_use() >= queue_bytes_ / 2) [[unlikely]] {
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
        const size_t head = sample.frames_at + sample.nr_kernel * sizeof(uint64_t) +
                            sample.nr_user * sizeof(dcprof_frame);
        const dcprof_list* list = list_in(*reinterpret_cast<const dcprof_sample*>(at));
        const size_t tail = list != nullptr ? dcprof_list_size(list) : 0;
        sample.record.size = head + tail;
        std::byte* copy = append(at, sample.record.size);
        std::memcpy(copy, &sample, sizeof sample);
        std::copy_n(reinterpret_cast<const std::byte*>(list), tail, copy + head);
        ++copies_dropped_;
    }
}

std::byte* DeviceDrain::append(const std::byte* record, size_t size) {
    std::byte* copy = queue_.reserve(size);
    std::memcpy(copy, record, size);
    queue_.commit(size);
    return copy;
}

}  // namespace dcprof::source
