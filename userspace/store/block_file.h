// SPDX-License-Identifier: GPL-2.0-or-later
// Blocks as they lie in a file: a header, and one zstd frame.
#pragma once

#include <bit>
#include <memory>
#include <string>
#include <string_view>

#include "store/block.h"
#include "store/checked_output.h"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace dcprof::store {

static_assert(std::endian::native == std::endian::little,
              "headers are stored as they lie in memory");

constexpr std::string_view kMagic{"DCPROF\0\n", 8};
constexpr uint16_t kFormatVersion = 2;
constexpr uint32_t kLargestContent = 256 << 20;

/// The part of a header that every version has.
struct BlockHeader {
    std::array<char, 8> magic{};
    uint16_t version = kFormatVersion;
    BlockType type = BlockType::traces;
    uint32_t stream = 0;         ///< A random number that the blocks of one BlockFile share.
    uint64_t traces_before = 0;  ///< In this stream; says how many a damaged block held.
    uint32_t stored_size = 0;    ///< Of all that follows this part.
    uint32_t content_size = 0;
    uint32_t stored_crc = 0;
    uint32_t header_crc = 0;

    uint32_t expected_crc() const;
};

/// The rest of a header, from version 2 on.
struct BlockRange {
    uint32_t chunk = 0;
    uint32_t traces = 0;
    TimeRange times;
};

static_assert(sizeof(BlockHeader) == 40 && sizeof(BlockRange) == 24);

inline bool is_recording(Bytes start) {
    return as_text(start).starts_with(kMagic);
}

uint32_t crc_of(Bytes bytes);

struct PackedBlock {
    BlockInfo info;
    uint32_t content_size = 0;
    std::vector<std::byte> frame;
};

class Packer {
public:
    Packer();
    /// The result lasts until the next call.
    const PackedBlock& pack(const Block& block);

private:
    std::shared_ptr<ZSTD_CCtx_s> context_;
    std::vector<std::byte> room_;
    PackedBlock packed_;
};

class Unpacker {
public:
    Unpacker();
    /// Nothing if the frame is damaged. The result lasts until the next call.
    std::optional<Bytes> unpack(Bytes frame, uint32_t content_size);

private:
    std::shared_ptr<ZSTD_DCtx_s> context_;
    std::vector<std::byte> content_;
};

/// Appends blocks to a descriptor that it does not own. A failed write is an Error; all that was
/// written before it stays readable.
class BlockFile final : public BlockSink {
public:
    /// `name` is what an error calls the file.
    BlockFile(int fd, std::string name);

    void on_block(const Block& block) override { write(packer_.pack(block)); }
    void write(const PackedBlock& block);
    /// Adds a block with nothing but this tally.
    void count(Counter counter, uint64_t amount);
    /// Marks the stream as whole.
    void finish();

    /// See Destination::hurry().
    void hurry() { output_.hurry(); }

    uint64_t bytes_written() const { return bytes_written_; }
    uint64_t traces_written() const { return traces_written_; }
    uint64_t losses_written() const { return losses_written_; }

private:
    void begin_stream();

    CheckedOutput output_;
    Packer packer_;
    std::vector<std::byte> buffer_;
    uint64_t bytes_written_ = 0;
    uint64_t traces_written_ = 0;
    uint64_t losses_written_ = 0;
    // Of this stream.
    uint32_t stream_ = 0;
    uint64_t traces_before_ = 0;
    std::optional<BlockInfo> last_;
    TimeRange times_;
};

}  // namespace dcprof::store
