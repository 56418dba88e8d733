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

class Input {
public:
    Input(const Input&) = delete;
    Input& operator=(const Input&) = delete;
    virtual ~Input() = default;

    /// Makes more bytes available after those that are, which must be fewer than a record's most
    /// and may move. Returns false at the end, and then failure() tells if that came early.
    virtual bool advance() = 0;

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

/// Reads a section of a regular file. With a `window_size` of 0, or where the file cannot be
/// mapped, it is read into buffers.
std::unique_ptr<Input> file_input(Blocks& blocks, int fd, Section section, size_t window_size);

/// Reads on from `offset`, where the descriptor stands.
std::unique_ptr<Input> pipe_input(Blocks& blocks, int fd, uint64_t offset);

/// perf compresses all its records as one stream that it never ends, and writes that in pieces.
class ZstdInput final : public Input {
public:
    explicit ZstdInput(Blocks& blocks);

    /// The piece must last until advance() has returned false.
    void feed(Bytes piece) { piece_ = piece; }
    bool advance() override;

private:
    std::unique_ptr<ZSTD_DCtx_s, size_t (*)(ZSTD_DCtx_s*)> context_;
    Bytes piece_;
    bool has_more_ = false;  ///< The last call filled its buffer.
};

}  // namespace dcprof::source::perfdata
