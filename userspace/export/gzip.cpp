// SPDX-License-Identifier: GPL-2.0-or-later
// A gzip stream, by zlib.
#include "export/gzip.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <new>

#include "base/units.h"

namespace dcprof::exports {

Gzip::Gzip(Output& out) : out_(out), stream_(std::make_unique<z_stream>()) {
    constexpr int kGzipHeader = 16;
    if (deflateInit2(stream_.get(), Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + kGzipHeader,
                     MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK) {
        throw std::bad_alloc();
    }
}

Gzip::~Gzip() {
    deflateEnd(stream_.get());
}

void Gzip::compress(std::string_view bytes, bool is_last) {
    std::array<char, 64 * kKiB> buffer;
    do {
        const std::string_view part = bytes.substr(0, kGiB);  // zlib counts in 32 bits.
        bytes.remove_prefix(part.size());
        stream_->next_in = reinterpret_cast<const Bytef*>(part.data());
        stream_->avail_in = static_cast<uInt>(part.size());
        do {
            stream_->next_out = reinterpret_cast<Bytef*>(buffer.data());
            stream_->avail_out = buffer.size();
            deflate(stream_.get(), is_last ? Z_FINISH : Z_NO_FLUSH);
            out_.write({buffer.data(), buffer.size() - stream_->avail_out});
        } while (stream_->avail_out == 0);
    } while (!bytes.empty());
}

}  // namespace dcprof::exports
