// SPDX-License-Identifier: GPL-2.0-or-later
// The memory that records lie in while they wait for their turn: windows of a file, and buffers.
#include "source/perfdata/blocks.h"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>

#include "base/error.h"

namespace dcprof::source::perfdata {

std::shared_ptr<Block> Blocks::window(int fd, uint64_t offset, size_t size) {
    MemoryMap memory(fd, offset, size, PROT_READ, MAP_PRIVATE);
    if (!memory) {
        return nullptr;
    }
    window_count_++;
    window_bytes_ += size;
    ShrinkGuard guard(memory.bytes());
    return hold({std::move(memory), std::move(guard), true, offset});
}

std::shared_ptr<Block> Blocks::buffer() {
    if (spare_buffers_.empty()) {
        MemoryMap memory(-1, 0, kBufferSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
        if (!memory) {
            fail("no memory for records: {}", error_text(errno));
        }
        // So that giving a buffer back needs no memory.
        spare_buffers_.reserve(buffer_count() + 1);
        spare_buffers_.push_back(std::move(memory));
    }
    Block block{.memory = std::move(spare_buffers_.back())};
    spare_buffers_.pop_back();
    return hold(std::move(block));
}

std::shared_ptr<Block> Blocks::hold(Block block) {
    const auto place = held_.insert(held_.end(), std::move(block));
    return {&*place, [this, place](Block* done) {
                if (done->is_window) {
                    had_faulted_ = had_faulted_ || done->guard.faulted();
                    window_count_--;
                    window_bytes_ -= done->memory.size();
                } else {
                    spare_buffers_.push_back(std::move(done->memory));
                }
                held_.erase(place);
            }};
}

bool Blocks::has_faulted() const {
    return had_faulted_ ||
           std::ranges::any_of(held_, [](const Block& block) { return block.guard.faulted(); });
}

void Blocks::shed_pages() {
    constexpr uint64_t kMostResident = 48 * kMiB;
    if (window_bytes_ <= kMostResident) {
        return;
    }
    for (const Block& block : held_) {
        if (block.is_window) {
            ::madvise(block.memory.data(), block.memory.size(), MADV_DONTNEED);
        }
    }
}

std::optional<uint64_t> Blocks::offset_of(const std::byte* byte) const {
    for (const Block& block : held_) {
        const uint64_t place =
            reinterpret_cast<uintptr_t>(byte) - reinterpret_cast<uintptr_t>(block.memory.data());
        if (place < block.memory.size() && block.offset) {
            return *block.offset + place;
        }
    }
    return std::nullopt;
}

}  // namespace dcprof::source::perfdata
