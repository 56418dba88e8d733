// SPDX-License-Identifier: GPL-2.0-or-later
// The memory that records lie in while they wait for their turn: windows of a file, and buffers.
#pragma once

#include <list>
#include <memory>
#include <optional>

#include "base/file.h"
#include "base/shrink_guard.h"
#include "base/units.h"

namespace dcprof::source::perfdata {

struct Block {
    MemoryMap memory;
    ShrinkGuard guard;
    bool is_window = false;
    /// Of its first byte in the input; empty for what was decompressed.
    std::optional<uint64_t> offset;
};

/// A block lasts as long as somebody holds it, and none may outlast this.
class Blocks {
public:
    /// Several times the largest record.
    static constexpr size_t kBufferSize = 512 * kKiB;

    /// Null, with errno set, if the file cannot be mapped.
    std::shared_ptr<Block> window(int fd, uint64_t offset, size_t size);
    std::shared_ptr<Block> buffer();

    size_t window_count() const { return window_count_; }
    size_t buffer_count() const { return held_.size() - window_count_; }

    /// Whether part of a window has read as zeros, for want of its file.
    bool has_faulted() const;

    /// If many windows are held, takes their pages out of the resident set. They come back from
    /// the file when they are next read.
    void shed_pages();

    /// Where in the input a byte of a held block came from.
    std::optional<uint64_t> offset_of(const std::byte* byte) const;

private:
    std::shared_ptr<Block> hold(Block block);

    std::list<Block> held_;
    std::vector<MemoryMap> spare_buffers_;
    size_t window_count_ = 0;
    uint64_t window_bytes_ = 0;
    bool had_faulted_ = false;  ///< One that is no longer held.
};

}  // namespace dcprof::source::perfdata
