// SPDX-License-Identifier: GPL-2.0-or-later
// Reads a log into a catalog. This is the one place where stacks are interned.
#pragma once

#include <memory>

#include "store/block.h"

namespace dcprof::store {

/// Takes the blocks of one stream, from a file or straight from a Log. The catalog may already hold
/// others.
class CatalogFeed final : public BlockDecoder, public BlockSink {
public:
    CatalogFeed(Catalog& catalog, SampleSink& sink);
    ~CatalogFeed() override;

    std::optional<uint64_t> decode(const BlockInfo& info, Bytes content) override;
    void on_block(const Block& block) override;
    /// A block that is not stored had better stay in the CPU's cache.
    size_t block_bytes() const override { return 256 * kKiB; }

private:
    class Chunk;

    std::optional<uint64_t> take(const Block& block);

    Catalog& catalog_;
    SampleSink& sink_;
    uint32_t chunk_number_ = 0;
    std::unique_ptr<Chunk> chunk_;
};

}  // namespace dcprof::store
