// SPDX-License-Identifier: GPL-2.0-or-later
// Empties the module's rings into a DrainQueue. A cookie's NEW notice comes before the samples that
// use it, and its RETIRED notice after them.
#pragma once

#include <atomic>

#include "source/drain_queue.h"
#include "source/module/device.h"

namespace dcprof::source {

class DeviceDrain {
public:
    DeviceDrain(const Device& device, const dcprof_config& config);

    int ready_fd() const { return queue_.ready_fd(); }

    /// All that is queued, and what is still in the rings if the queue has room for it.
    std::vector<DrainQueue::Piece> take();

    uint64_t copies_dropped() const { return copies_dropped_; }

private:
    bool drain_rings();
    void read_notices();
    void drain_ring(uint32_t cpu, uint32_t head);
    void append_without_copies(const std::byte* records, size_t size);
    std::byte* append(const std::byte* record, size_t size);

    const Device& device_;
    dcprof_config config_;
    size_t queue_bytes_;
    MemoryMap controls_;
    std::atomic<uint64_t> copies_dropped_ = 0;

    // The queue's lock guards these.
    std::vector<MemoryMap> rings_;
    std::vector<uint32_t> heads_;
    std::vector<dcprof_notice> retired_;

    DrainQueue queue_;
};

}  // namespace dcprof::source
