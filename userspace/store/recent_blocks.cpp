// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps blocks compressed, and gives them back in an order that a reader can follow.
#include "store/recent_blocks.h"

#include "store/catalog_feed.h"

namespace dcprof::store {
namespace {

uint64_t size_in_file(const PackedBlock& block) {
    return sizeof(BlockHeader) + sizeof(BlockRange) + block.frame.size();
}

}  // namespace

void RecentBlocks::add(const Block& block) {
    if (block.info.type != BlockType::traces) {
        definitions_.push_back(packer_.pack(block));
        return;
    }
    bytes_ += size_in_file(traces_.emplace_back(packer_.pack(block)));
    trace_count_ += block.info.traces;
}

void RecentBlocks::drop_oldest() {
    bytes_ -= size_in_file(traces_.front());
    trace_count_ -= traces_.front().info.traces;
    dropped_ += traces_.front().info.traces;
    traces_.pop_front();
    const uint32_t needed = (traces_.empty() ? definitions_.back() : traces_.front()).info.chunk;
    while (definitions_.front().info.chunk < needed) {
        definitions_.pop_front();
    }
}

/// Each chunk's definitions, and then its traces.
template <typename Visit>
void RecentBlocks::for_each_block(Visit visit) const {
    auto traces = traces_.begin();
    for (const PackedBlock& definitions : definitions_) {
        for (; traces != traces_.end() && traces->info.chunk < definitions.info.chunk; ++traces) {
            visit(*traces);
        }
        visit(definitions);
    }
    std::for_each(traces, traces_.end(), visit);
}

void RecentBlocks::write_to(BlockFile& file) const {
    for_each_block([&](PackedBlock block) {
        const bool is_first = file.bytes_written() == 0;
        // Definitions date from traces that may be gone.
        if (!traces_.empty() && block.info.type != BlockType::traces &&
            block.info.chunk == traces_.front().info.chunk) {
            block.info.times = traces_.front().info.times;
        }
        file.write(block);
        file.count(Counter::aged_out, is_first ? dropped_ : 0);
    });
}

void RecentBlocks::read_into(Catalog& catalog, SampleSink& sink) const {
    CatalogFeed feed(catalog, sink);
    Unpacker unpacker;
    for_each_block([&](const PackedBlock& block) {
        feed.decode(block.info, unpacker.unpack(block.frame, block.content_size).value_or(Bytes{}));
    });
}

}  // namespace dcprof::store
