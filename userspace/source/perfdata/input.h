// SPDX-License-Identifier: GPL-2.0-or-later
// A stream of bytes, seen a block at a time: from a mapped file, from a pipe, or out of zstd.
#pragma once

#include <memory>
#include <string>

#include "base/bytes.h"
#include "source/perfdata/blocks.h"

struct ZSTD_DCtx_s;

namespace dcprof::source::perfdata {

/// A part of a file.
struct Section {
    uint64_t offset = 0;
    uint64_t size = 0;
};

/// Each kind has an advance(). It makes more bytes available after those that are, which must be
/// fewer than a record's most and may move. It returns false at the end, and then failure() tells
/// if that came early.
class Input {
public:
    /// Only a buffer may be written to.
    std::span<std::byte> available() const { return {at_, end_}; }
    void consume(size_t count) { at_ += count; }
    /// Keeps what is available alive.
    const std::shared_ptr<const void>& owner() const { return owner_; }
    /// Of the first available byte.
    uint64_t offset() const { return end_offset_ - available().size(); }
    const std::string& failure() const { return failure_; }

protected:
    Input(Blocks& blocks, uint64_t offset) : blocks_(blocks), end_offset_(offset) {}

    /// The free space after the available bytes, which move to a new buffer if there is little.
    std::span<std::byte> room(bool is_verbatim);
    /// Returns whether the count was more than 0.
    bool filled(size_t count);

    Blocks& blocks_;
    std::shared_ptr<const void> owner_;
    std::byte* at_ = nullptr;
    std::byte* end_ = nullptr;
    std::byte* room_end_ = nullptr;
    uint64_t end_offset_;
    std::string failure_;
};

class FileInput final : public Input {
public:
    /// Reads a section of a regular file. With a `window_size` of 0, or where the file cannot be
    /// mapped, it is read into buffers.
    FileInput(Blocks& blocks, int fd, Section section, size_t window_size)
        : Input(blocks, section.offset),
          fd_(fd),
          limit_(section.offset + section.size),
          window_size_(window_size) {}
    /// Reads a pipe on from `offset`, where it stands.
    FileInput(Blocks& blocks, int fd, uint64_t offset) : Input(blocks, offset), fd_(fd) {}

    bool advance();

private:
    bool map_next();

    int fd_;
    std::optional<uint64_t> limit_;  ///< A pipe has none.
    size_t window_size_ = 0;
};

/// perf compresses all its records as one stream that it never ends, and writes that in pieces.
class ZstdInput final : public Input {
public:
    explicit ZstdInput(Blocks& blocks);

    /// The piece must last until advance() has returned false.
    void feed(Bytes piece) { piece_ = piece; }
    bool advance();

private:
    std::unique_ptr<ZSTD_DCtx_s, size_t (*)(ZSTD_DCtx_s*)> context_;
    Bytes piece_;
    bool has_more_ = false;  ///< The last call filled its buffer.
};

}  // namespace dcprof::source::perfdata
