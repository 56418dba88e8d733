// SPDX-License-Identifier: GPL-2.0-or-later
// The memory that an event shares with the kernel: the metadata page, the ring of records and the
// AUX area.
//
//      kernel                               reader
//      if (room before tail)   (A)          load head, acquire     (C)
//          write the record                 read the records
//      store head, release     (B)          store tail, release    (D)
//
// B pairs with C, so that a record is whole before it is read. D pairs with A, so that it has been
// read before it is overwritten. Head and tail only grow; their low bits are the place in the ring.
#pragma once

#include <atomic>
#include <cstddef>
#include <optional>
#include <vector>

#include "perf_event/descriptor.h"

namespace dcprof::perf {

/// perf_event_mmap_page, byte for byte. What a kernel does not know stays zero.
struct MetadataPage {
    static constexpr uint64_t kHasTimeZero = 1U << 4;
    static constexpr uint64_t kHasShortTime = 1U << 5;

    uint32_t version;
    uint32_t compatible_version;
    uint32_t lock;  ///< Changes whenever the fields up to `time_mask` do.
    uint32_t index;
    int64_t offset;
    uint64_t time_enabled;
    uint64_t time_running;
    uint64_t capabilities;
    uint16_t counter_width;
    uint16_t time_shift;
    uint32_t time_mult;
    uint64_t time_offset;
    uint64_t time_zero;
    uint64_t size;
    uint64_t time_cycles;
    uint64_t time_mask;
    alignas(1024) uint64_t data_head;
    uint64_t data_tail;
    uint64_t data_offset;
    uint64_t data_size;
    uint64_t aux_head;
    uint64_t aux_tail;
    uint64_t aux_offset;
    uint64_t aux_size;
};

size_t page_size();

class Ring {
public:
    /// Sizes are powers of two, and whole pages. The result is empty, with errno set, on failure.
    /// Any file will do for `fd`, which is how a simulated producer comes in.
    static std::optional<Ring> map(int fd, size_t data_size, size_t aux_size = 0);

    int fd() const { return fd_; }
    size_t size() const { return data_.size(); }
    MetadataPage& page() const { return *reinterpret_cast<MetadataPage*>(memory_.data()); }

    /// Calls `take(perf::RawRecord)` for each record that is there, and gives back its room.
    /// Returns the least room that the kernel can have found since the call before.
    template <typename Take>
    size_t drain(Take&& take) {
        const uint64_t head = std::atomic_ref(page().data_head).load(std::memory_order_acquire);
        const uint64_t start = page().data_tail;
        if (start == head) {
            return size();
        }
        for (uint64_t tail = start; tail != head;) {
            const RawRecord record = record_at(tail, head);
            tail += record.size();
            take(record);
        }
        std::atomic_ref(page().data_tail).store(head, std::memory_order_release);
        const uint64_t used = std::atomic_ref(page().data_head).load() - start;
        return used < size() ? size() - used : 0;
    }

    bool has_aux() const {
        return aux_ && std::atomic_ref(page().aux_head).load() != page().aux_tail;
    }
    /// Moves what is in the AUX area to `bytes`, and returns its position in the whole trace.
    uint64_t drain_aux(std::vector<std::byte>& bytes);

private:
    RawRecord record_at(uint64_t tail, uint64_t head);

    int fd_ = -1;
    MemoryMap memory_;
    MemoryMap aux_;
    Bytes data_;
    std::vector<std::byte> joined_;  ///< A record that goes round the end, in one piece.
};

}  // namespace dcprof::perf
