// SPDX-License-Identifier: GPL-2.0-or-later
// zlib and zstd for debug sections, xz for MiniDebugInfo, and xz and zstd for kernel modules.
#include "binary/decompress.h"

#include <elf.h>
#include <isa-l/igzip_lib.h>
#include <lzma.h>
#include <zstd.h>

#include <algorithm>
#include <memory>

#include "base/units.h"

namespace dcprof::binary {
namespace {

constexpr uint32_t kElfCompressZstd = 2;
constexpr size_t kPiece = 256 * kKiB;
constexpr uint64_t kLargestFile = 256 * kMiB;
// Debug information shrinks to about a third, and seldom below a twentieth.
constexpr uint64_t kLargestRatio = 1000;

struct Progress {
    size_t consumed = 0;
    size_t produced = 0;
    bool failed = false;
};

template <typename Decoder>
bool pump(const ElfFile& file, const CompressedSection& section,
          const std::function<bool(Bytes)>& write, Decoder decode) {
    std::vector<std::byte> piece(std::min<uint64_t>(kPiece, section.size + 1));
    size_t consumed = 0;
    size_t released = 0;
    for (uint64_t produced = 0;;) {
        const Bytes rest = section.stream.subspan(consumed);
        const Progress step = decode(rest.first(std::min(rest.size(), kPiece)), piece);
        consumed += step.consumed;
        produced += step.produced;
        if (step.failed || produced > section.size || !write(Bytes(piece).first(step.produced))) {
            return false;
        }
        const bool ended = step.consumed == 0 && step.produced == 0;
        if (ended || consumed - released > kMiB) {
            file.mapping().release(section.stream.first(consumed));
            released = consumed;
        }
        if (ended) {
            return produced == section.size;
        }
    }
}

std::vector<std::byte> decompress_xz(Bytes stream) {
    lzma_stream decoder = LZMA_STREAM_INIT;
    lzma_ret status = lzma_stream_decoder(&decoder, kLargestFile, 0);
    const std::unique_ptr<lzma_stream, decltype(&lzma_end)> cleanup(&decoder, lzma_end);
    decoder.next_in = reinterpret_cast<const uint8_t*>(stream.data());
    decoder.avail_in = stream.size();
    std::vector<std::byte> bytes;
    while (status == LZMA_OK && decoder.total_out < kLargestFile) {
        bytes.resize(decoder.total_out + kPiece);
        decoder.next_out = reinterpret_cast<uint8_t*>(bytes.data()) + decoder.total_out;
        decoder.avail_out = kPiece;
        status = lzma_code(&decoder, LZMA_FINISH);
    }
    bytes.resize(status == LZMA_STREAM_END ? decoder.total_out : 0);
    return bytes;
}

std::vector<std::byte> decompress_zstd(Bytes stream) {
    const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                       ZSTD_freeDCtx);
    ZSTD_inBuffer in{stream.data(), stream.size(), 0};
    std::vector<std::byte> bytes;
    while (context && bytes.size() < kLargestFile) {
        const size_t before = bytes.size();
        bytes.resize(before + kPiece);
        ZSTD_outBuffer out{bytes.data() + before, kPiece, 0};
        const size_t wanted = ZSTD_decompressStream(context.get(), &out, &in);
        bytes.resize(before + out.pos);
        if (wanted == 0 && in.pos == in.size) {
            return bytes;
        }
        if (ZSTD_isError(wanted) != 0 || (in.pos == in.size && out.pos < kPiece)) {
            break;
        }
    }
    return {};
}

}  // namespace

std::optional<CompressedSection> compression_of(const ElfFile& file, const Section& section) {
    ByteReader reader(section.bytes);
    uint32_t type = ELFCOMPRESS_ZLIB;
    uint64_t size = 0;
    if ((section.flags & SHF_COMPRESSED) != 0 && file.is_64_bit()) {
        const auto header = reader.read<Elf64_Chdr>();
        type = header.ch_type;
        size = header.ch_size;
    } else if ((section.flags & SHF_COMPRESSED) != 0) {
        const auto header = reader.read<Elf32_Chdr>();
        type = header.ch_type;
        size = header.ch_size;
    } else if (section.name.starts_with(".zdebug") && as_text(reader.take(4)) == "ZLIB") {
        size = __builtin_bswap64(reader.read<uint64_t>());
    } else {
        return std::nullopt;
    }
    const bool valid = (type == ELFCOMPRESS_ZLIB || type == kElfCompressZstd) &&
                       size / kLargestRatio <= reader.remaining();
    return CompressedSection{type == kElfCompressZstd, valid ? size : 0, reader.rest()};
}

bool decompress(const ElfFile& file, const CompressedSection& section,
                const std::function<bool(Bytes)>& write) {
    if (section.is_zstd) {
        const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                           ZSTD_freeDCtx);
        return context && pump(file, section, write, [&](Bytes from, std::span<std::byte> to) {
                   ZSTD_inBuffer in{from.data(), from.size(), 0};
                   ZSTD_outBuffer out{to.data(), to.size(), 0};
                   const bool failed =
                       ZSTD_isError(ZSTD_decompressStream(context.get(), &out, &in)) != 0;
                   return Progress{in.pos, out.pos, failed};
               });
    }
    // ISA-L takes under half of zlib's time, which is most of a first report on a large program.
    const auto state = std::make_unique<inflate_state>();
    inflate_state& stream = *state;
    isal_inflate_init(&stream);
    stream.crc_flag = ISAL_ZLIB;
    return pump(file, section, write, [&](Bytes from, std::span<std::byte> to) {
        stream.next_in = reinterpret_cast<uint8_t*>(const_cast<std::byte*>(from.data()));
        stream.avail_in = static_cast<uint32_t>(from.size());
        stream.next_out = reinterpret_cast<uint8_t*>(to.data());
        stream.avail_out = static_cast<uint32_t>(to.size());
        const int status = isal_inflate(&stream);
        return Progress{from.size() - stream.avail_in, to.size() - stream.avail_out,
                        status != ISAL_DECOMP_OK};
    });
}

std::vector<std::byte> decompress_file(Bytes stream) {
    return ByteReader(stream).read<uint32_t>() == ZSTD_MAGICNUMBER ? decompress_zstd(stream)
                                                                   : decompress_xz(stream);
}

}  // namespace dcprof::binary
