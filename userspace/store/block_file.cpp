// SPDX-License-Identifier: GPL-2.0-or-later
// Compressing blocks, and writing each with a single write.
#include "store/block_file.h"

#include <isa-l/crc.h>
#include <unistd.h>
#include <zstd.h>

#include "base/error.h"
#include "base/hash.h"
#include "store/rows.h"

namespace dcprof::store {
namespace {

/// From this size on, a section gains more from entropy tables of its own than they cost.
constexpr size_t kOwnTablesSize = 192;

/// Names and callers shrink to a third. The rest of a trace is nearly random, so a block that is
/// mostly that gets a level that skips entropy coding, at a quarter of the cost.
int level_for(const Block& block, size_t size) {
    constexpr int kWithoutEntropyCoding = -16;
    const size_t callers = block.sections[static_cast<size_t>(Section::callers)].size();
    return block.info.type == BlockType::traces && 2 * callers < size ? kWithoutEntropyCoding : 1;
}

}  // namespace

uint32_t crc_of(Bytes bytes) {
    return ::crc32_gzip_refl(0, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

uint32_t BlockHeader::expected_crc() const {
    return crc_of(std::as_bytes(std::span(this, 1)).first(offsetof(BlockHeader, header_crc)));
}

Packer::Packer() : context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
    if (!context_) {
        throw std::bad_alloc();
    }
}

const PackedBlock& Packer::pack(const Block& block) {
    std::array<ByteWriter, kMostSections> headings;
    size_t size = 0;
    size_t bound = ZSTD_compressBound(0);
    for (size_t type = 0; type < kMostSections; ++type) {
        const size_t length = block.sections[type].size();
        if (length != 0 && block.info.type != BlockType::aux) {
            headings[type].varint(type);
            headings[type].varint(length);
        }
        size += headings[type].bytes().size() + length;
        bound += length != 0 ? ZSTD_compressBound(2 * kLongestVarint + length) : 0;
    }
    if (bound > kLargestContent) {
        fail("a block of the recording would exceed the limit of {}", format_size(kLargestContent));
    }
    room_.resize(std::max(room_.size(), bound));
    ZSTD_outBuffer out{room_.data(), room_.size(), 0};
    const auto compress = [&](Bytes bytes, ZSTD_EndDirective directive) {
        ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
        for (size_t left = 1; in.pos < in.size || (directive != ZSTD_e_continue && left > 0);) {
            left = ZSTD_compressStream2(context_.get(), &out, &in, directive);
            if (ZSTD_isError(left) != 0) {
                fail("cannot compress the recording: {}", ZSTD_getErrorName(left));
            }
        }
    };
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, level_for(block, size));
    ZSTD_CCtx_setPledgedSrcSize(context_.get(), size);
    for (size_t type = 0; type < kMostSections; ++type) {
        const Bytes section = block.sections[type];
        compress(headings[type].bytes(), ZSTD_e_continue);
        compress(section, section.size() >= kOwnTablesSize ? ZSTD_e_flush : ZSTD_e_continue);
    }
    compress({}, ZSTD_e_end);
    packed_.info = block.info;
    packed_.content_size = static_cast<uint32_t>(size);
    packed_.frame.assign(room_.data(), room_.data() + out.pos);
    return packed_;
}

Unpacker::Unpacker() : context_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
    if (!context_) {
        throw std::bad_alloc();
    }
}

std::optional<Bytes> Unpacker::unpack(Bytes frame, uint32_t content_size) {
    if (ZSTD_getFrameContentSize(frame.data(), frame.size()) != content_size) {
        return std::nullopt;
    }
    content_.resize(std::max<size_t>(content_.size(), content_size));
    const size_t size = ZSTD_decompressDCtx(context_.get(), content_.data(), content_size,
                                            frame.data(), frame.size());
    return size == content_size ? std::optional(Bytes(content_).first(size)) : std::nullopt;
}

BlockFile::BlockFile(int fd, std::string name) : output_(fd, std::move(name)) {
    begin_stream();
}

void BlockFile::begin_stream() {
    stream_ = static_cast<uint32_t>(hash_pair(wall_clock_now(), static_cast<uint64_t>(::getpid())));
    traces_before_ = 0;
    last_.reset();
}

void BlockFile::write(const PackedBlock& block) {
    const BlockInfo& info = block.info;
    // Readers put a whole stream on one clock.
    if (last_ && last_->clock_offset != info.clock_offset) {
        finish();
        begin_stream();
    }
    const BlockRange range{info.chunk, info.traces, info.times};
    buffer_.resize(sizeof(BlockHeader) + sizeof range);
    std::memcpy(buffer_.data() + sizeof(BlockHeader), &range, sizeof range);
    buffer_.insert(buffer_.end(), block.frame.begin(), block.frame.end());
    const Bytes stored = Bytes(buffer_).subspan(sizeof(BlockHeader));
    BlockHeader header{.type = info.type,
                       .stream = stream_,
                       .traces_before = traces_before_,
                       .stored_size = static_cast<uint32_t>(stored.size()),
                       .content_size = block.content_size,
                       .stored_crc = crc_of(stored)};
    kMagic.copy(header.magic.data(), header.magic.size());
    header.header_crc = header.expected_crc();
    std::memcpy(buffer_.data(), &header, sizeof header);
    output_.write(buffer_);

    bytes_written_ += buffer_.size();
    traces_written_ += info.traces;
    traces_before_ += info.traces;
    losses_written_ += info.lost;
    times_ = last_ ? times_.joined(info.times) : info.times;
    last_ = info;
}

void BlockFile::count(Counter counter, uint64_t amount) {
    if (amount == 0) {
        return;
    }
    ByteWriter row;
    RowWriter{row}(Tally{.counter = counter, .amount = amount});
    Block block{last_.value_or(BlockInfo{})};
    block.info.type = BlockType::traces;
    block.info.traces = 0;
    block.info.lost = is_loss(counter) ? amount : 0;
    block.sections[static_cast<size_t>(Section::tallies)] = row.bytes();
    on_block(block);
}

void BlockFile::finish() {
    const BlockInfo last = last_.value_or(BlockInfo{});
    // A packer of its own, since write() may be in the middle of another block.
    write(Packer().pack({{.type = BlockType::end,
                          .chunk = last.chunk,
                          .times = times_,
                          .clock_offset = last.clock_offset}}));
}

}  // namespace dcprof::store
