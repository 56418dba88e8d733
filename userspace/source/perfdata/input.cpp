// SPDX-License-Identifier: GPL-2.0-or-later
// A stream of bytes, seen a block at a time: from a mapped file, from a pipe, or out of zstd.
#include "source/perfdata/input.h"

#include <unistd.h>
#include <zstd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.h"

namespace dcprof::source::perfdata {
namespace {

class PipeInput final : public Input {
public:
    PipeInput(Blocks& blocks, int fd, uint64_t offset) : Input(blocks, offset), fd_(fd) {}

    bool advance() override {
        const std::span<std::byte> free = room(true);
        const ssize_t count = TEMP_FAILURE_RETRY(::read(fd_, free.data(), free.size()));
        if (count < 0) {
            failure_ = error_text(errno);
        }
        return filled(std::max<ssize_t>(count, 0));
    }

private:
    int fd_;
};

class FileInput final : public Input {
public:
    FileInput(Blocks& blocks, int fd, Section section, size_t window_size)
        : Input(blocks, section.offset),
          fd_(fd),
          limit_(section.offset + section.size),
          window_size_(window_size) {}

    bool advance() override {
        return end_offset_ < limit_ && ((window_size_ != 0 && map_next()) || read_next());
    }

private:
    /// Windows overlap, so that each record lies whole in one.
    bool map_next() {
        const uint64_t first = offset();
        const uint64_t start = first - first % static_cast<uint64_t>(::sysconf(_SC_PAGESIZE));
        const uint64_t stop = std::min(limit_, end_offset_ + window_size_);
        const std::shared_ptr<Block> window = blocks_.window(fd_, start, stop - start);
        if (!window) {
            window_size_ = 0;
            return false;
        }
        owner_ = window;
        at_ = window->memory.data() + (first - start);
        room_end_ = end_ = window->memory.data() + window->memory.size();
        end_offset_ = stop;
        return true;
    }

    bool read_next() {
        const std::span<std::byte> free = room(true);
        const ssize_t count = TEMP_FAILURE_RETRY(
            ::pread(fd_, free.data(), std::min(free.size(), limit_ - end_offset_),
                    static_cast<off_t>(end_offset_)));
        if (count <= 0) {
            failure_ = count < 0 ? error_text(errno) : "the file shrank while it was read";
        }
        return filled(std::max<ssize_t>(count, 0));
    }

    int fd_;
    uint64_t limit_;
    size_t window_size_;
};

}  // namespace

std::span<std::byte> Input::room(bool is_verbatim) {
    if (room_end_ - end_ < static_cast<ptrdiff_t>(4 * kKiB)) {
        const std::shared_ptr<Block> buffer = blocks_.buffer();
        if (is_verbatim) {
            buffer->offset = offset();
        }
        end_ = std::copy(at_, end_, buffer->memory.data());
        at_ = buffer->memory.data();
        room_end_ = at_ + buffer->memory.size();
        owner_ = buffer;
    }
    return {end_, room_end_};
}

bool Input::filled(size_t count) {
    end_ += count;
    end_offset_ += count;
    return count != 0;
}

std::unique_ptr<Input> file_input(Blocks& blocks, int fd, Section section, size_t window_size) {
    return std::make_unique<FileInput>(blocks, fd, section, window_size);
}

std::unique_ptr<Input> pipe_input(Blocks& blocks, int fd, uint64_t offset) {
    return std::make_unique<PipeInput>(blocks, fd, offset);
}

ZstdInput::ZstdInput(Blocks& blocks)
    : Input(blocks, 0), context_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
    if (!context_) {
        fail("no memory to decompress records");
    }
}

bool ZstdInput::advance() {
    const std::span<std::byte> free = room(false);
    ZSTD_inBuffer in{piece_.data(), piece_.size(), 0};
    ZSTD_outBuffer out{free.data(), free.size(), 0};
    // zstd counts calls that get nowhere, and takes many in a row for an error.
    for (bool more = in.size != 0 || has_more_; more; more = in.pos < in.size && out.pos == 0) {
        const size_t result = ZSTD_decompressStream(context_.get(), &out, &in);
        if (ZSTD_isError(result) != 0) {
            failure_ = fmt::format("zstd cannot decompress it: {}", ZSTD_getErrorName(result));
            return false;
        }
    }
    has_more_ = out.pos == out.size;
    piece_ = piece_.subspan(in.pos);
    return filled(out.pos);
}

}  // namespace dcprof::source::perfdata
