// SPDX-License-Identifier: GPL-2.0-or-later
// A stream of bytes, seen a block at a time: from a mapped file, from a pipe, or out of zstd.
#include "source/perfdata/input.h"

#include <unistd.h>
#include <zstd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.h"

namespace dcprof::source::perfdata {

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

bool FileInput::advance() {
    if (limit_ && end_offset_ >= *limit_) {
        return false;
    }
    if (window_size_ != 0 && map_next()) {
        return true;
    }
    const std::span<std::byte> free = room(true);
    const ssize_t count = TEMP_FAILURE_RETRY(
        limit_ ? ::pread(fd_, free.data(), std::min(free.size(), *limit_ - end_offset_),
                         static_cast<off_t>(end_offset_))
               : ::read(fd_, free.data(), free.size()));
    if (count < 0 || (count == 0 && limit_)) {
        failure_ = count < 0 ? error_text(errno) : "the file shrank while it was read";
    }
    return filled(std::max<ssize_t>(count, 0));
}

/// Windows overlap, so that each record lies whole in one.
bool FileInput::map_next() {
    const uint64_t first = offset();
    const uint64_t start = first - first % static_cast<uint64_t>(::sysconf(_SC_PAGESIZE));
    const uint64_t stop = std::min(*limit_, end_offset_ + window_size_);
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
