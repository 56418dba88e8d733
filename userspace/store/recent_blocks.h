// SPDX-License-Identifier: GPL-2.0-or-later
// The end of a log, kept in memory: the flight recorder's ring, and the window of `top`.
#pragma once

#include <deque>

#include "store/block_file.h"

namespace dcprof::store {

class RecentBlocks {
public:
    void add(const Block& block);

    /// Blocks of traces, oldest first.
    const std::deque<PackedBlock>& traces() const { return traces_; }
    uint64_t trace_count() const { return trace_count_; }
    /// What those take in a file. Their definitions come on top.
    uint64_t bytes() const { return bytes_; }

    /// Lets go of the oldest block of traces, and of the definitions that no other needs.
    void drop_oldest();

    void write_to(BlockFile& file) const;
    void read_into(Catalog& catalog, SampleSink& sink) const;

private:
    template <typename Visit>
    void for_each_block(Visit visit) const;

    Packer packer_;
    std::deque<PackedBlock> definitions_;
    std::deque<PackedBlock> traces_;
    uint64_t trace_count_ = 0;
    uint64_t dropped_ = 0;
    uint64_t bytes_ = 0;
};

}  // namespace dcprof::store
