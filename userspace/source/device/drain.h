// SPDX-License-Identifier: GPL-2.0-or-later
// A thread that does nothing but empty the module's rings into a bounded queue. The rings are thus
// drained while the recorder reads a large image or waits for the disk.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "source/device/device.h"

namespace dcprof::source {

/// Whole records of the device, one after another. A cookie's NEW notice comes before the samples
/// that use it, and its RETIRED notice after them.
struct RecordBlock {
    MemoryMap memory;
    size_t used = 0;
};

class DeviceDrain {
public:
    DeviceDrain(const Device& device, const dcprof_config& config);
    DeviceDrain(const DeviceDrain&) = delete;
    DeviceDrain& operator=(const DeviceDrain&) = delete;
    ~DeviceDrain();

    /// Becomes readable when there is something to take.
    int ready_fd() const { return ready_.get(); }

    /// Gives back the block that was read, and puts the next in its place. False if none waits.
    bool exchange(RecordBlock& block);

    /// After the device has stopped: drains what is left, and ends the thread.
    void finish();

    uint64_t copies_dropped() const { return copies_dropped_; }

private:
    void run();
    void wait_for_work(Nanoseconds timeout) const;
    /// Returns whether a new cookie was announced.
    bool drain_once();
    bool read_notices();
    void drain_ring(uint32_t cpu, uint32_t head);
    void append_without_copies(const std::byte* records, size_t size);
    void append(const std::byte* record, size_t size);
    void hand_over();
    void end_thread();

    const Device& device_;
    dcprof_config config_;
    size_t block_bytes_;
    size_t most_blocks_;
    MemoryMap controls_;
    Fd ready_;
    Fd end_;

    // The thread's own.
    std::vector<MemoryMap> rings_;
    std::vector<uint32_t> heads_;
    std::vector<dcprof_notice> retired_;
    RecordBlock filling_;
    bool is_behind_ = false;
    std::atomic<uint64_t> copies_dropped_ = 0;

    std::mutex mutex_;
    std::condition_variable has_room_;
    std::deque<RecordBlock> full_;
    std::vector<RecordBlock> spare_;
    std::exception_ptr failure_;
    bool ending_ = false;

    std::thread thread_;
};

}  // namespace dcprof::source
