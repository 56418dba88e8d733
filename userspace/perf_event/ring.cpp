// SPDX-License-Identifier: GPL-2.0-or-later
// Mapping a ring, and reading across its end.
#include "perf_event/ring.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"

namespace dcprof::perf {
namespace {

void copy_around(Bytes ring, uint64_t position, size_t size, std::vector<std::byte>& to) {
    const Bytes before_end = ring.subspan(position & (ring.size() - 1));
    const size_t first = std::min(size, before_end.size());
    to.assign(before_end.data(), before_end.data() + first);
    to.insert(to.end(), ring.data(), ring.data() + (size - first));
}

}  // namespace

size_t page_size() {
    return static_cast<size_t>(::sysconf(_SC_PAGESIZE));
}

std::optional<Ring> Ring::map(int fd, size_t data_size, size_t aux_size) {
    // Because the mappings are writable, the kernel waits for the tail and does not overwrite.
    constexpr int kAccess = PROT_READ | PROT_WRITE;
    Ring ring;
    ring.fd_ = fd;
    ring.memory_ = MemoryMap(fd, 0, page_size() + data_size, kAccess, MAP_SHARED);
    if (!ring.memory_) {
        return std::nullopt;
    }
    ring.data_ = ring.memory_.bytes().subspan(page_size());
    if (aux_size != 0) {
        ring.page().aux_offset = ring.memory_.size();
        ring.page().aux_size = aux_size;
        ring.aux_ = MemoryMap(fd, ring.memory_.size(), aux_size, kAccess, MAP_SHARED);
        if (!ring.aux_) {
            return std::nullopt;
        }
    }
    return ring;
}

RawRecord Ring::record_at(uint64_t tail, uint64_t head) {
    // The copy of a 32-bit process's stack can have any length, so even a header can be split.
    const size_t place = tail & (size() - 1);
    const bool is_split = place + RawRecord::kHeaderSize > size();
    if (is_split) [[unlikely]] {
        copy_around(data_, tail, RawRecord::kHeaderSize, joined_);
    }
    const RawRecord record(is_split ? joined_.data() : data_.data() + place);
    if (record.size() < RawRecord::kHeaderSize ||
        record.size() > std::min<uint64_t>(head - tail, size())) [[unlikely]] {
        fail("a ring of perf events holds a record of the impossible size {}", record.size());
    }
    if (place + record.size() <= size()) [[likely]] {
        return record;
    }
    copy_around(data_, tail, record.size(), joined_);
    return RawRecord(joined_.data());
}

uint64_t Ring::drain_aux(std::vector<std::byte>& bytes) {
    const uint64_t head = std::atomic_ref(page().aux_head).load(std::memory_order_acquire);
    const uint64_t size = std::min<uint64_t>(head - page().aux_tail, aux_.size());
    copy_around(aux_.bytes(), head - size, size, bytes);
    std::atomic_ref(page().aux_tail).store(head, std::memory_order_release);
    return head - size;
}

}  // namespace dcprof::perf
