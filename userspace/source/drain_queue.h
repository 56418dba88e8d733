// SPDX-License-Identifier: GPL-2.0-or-later
// A thread that only moves records from rings to a queue, so that whatever holds up the rest of the
// recorder, such as a large image or a slow disk, costs memory and not samples.
#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "base/bytes.h"
#include "base/file.h"
#include "base/units.h"

namespace dcprof::source {

/// Make it its owner's last member, so that the thread ends before what it uses.
class DrainQueue {
public:
    static constexpr size_t kLargestRecord = 512 * kKiB;

    /// Whole records, one after another.
    struct Piece {
        Bytes records;
        std::shared_ptr<const void> owner;  ///< They count as queued until it is let go.
    };

    /// `drain` empties the rings into this queue, and returns false if that is too full. The thread
    /// calls it, with the lock, whenever a watched descriptor wakes it. It then makes ready_fd()
    /// readable if `ready_bytes` are waiting.
    DrainQueue(std::function<bool()> drain, size_t ready_bytes);
    ~DrainQueue();

    void watch(int fd);
    int ready_fd() const { return ready_.get(); }
    size_t bytes_in_use() const;

    std::unique_lock<std::mutex> lock() { return std::unique_lock(mutex_); }

    // These need the lock.
    /// Room for a record of at most this size. commit() says how much was used.
    std::byte* reserve(size_t size) {
        if (filled_ + size > kLargestRecord) [[unlikely]] {
            next_buffer();
        }
        return buffer_.get() + filled_;
    }

    void commit(size_t size) {
        filled_ += size;
        waiting_bytes_ += size;
    }

    bool is_empty() const { return waiting_bytes_ == 0; }
    /// All that is queued. It throws what has ended the thread, if anything has.
    std::vector<Piece> take();

private:
    class Pool;

    void run();
    void close_piece();
    void next_buffer();

    std::function<bool()> drain_;
    size_t ready_bytes_;
    Fd poller_;
    Fd quit_;
    Fd ready_;
    std::shared_ptr<Pool> pool_;

    std::mutex mutex_;
    std::shared_ptr<std::byte> buffer_;
    size_t piece_start_ = 0;
    size_t filled_ = 0;
    size_t waiting_bytes_ = 0;
    std::vector<Piece> pieces_;
    std::exception_ptr failure_;

    std::thread thread_;
};

}  // namespace dcprof::source
