// SPDX-License-Identifier: GPL-2.0-or-later
// zlib and zstd for debug sections, xz for MiniDebugInfo, and xz and zstd for kernel modules.
#include "binary/decompress.h"

#include <elf.h>
#include <isa-l/igzip_lib.h>
#include <lzma.h>
#include <sys/mman.h>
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

/// Returns the size of the result, or 0 if the stream is corrupt or does not fit.
size_t decompress_at_once(Bytes stream, std::span<std::byte> to) {
    if (ByteReader(stream).read<uint32_t>() == ZSTD_MAGICNUMBER) {
        const size_t size = ZSTD_decompress(to.data(), to.size(), stream.data(), stream.size());
        return ZSTD_isError(size) != 0 ? 0 : size;
    }
    uint64_t memory_limit = kLargestFile;
    size_t consumed = 0;
    size_t size = 0;
    const lzma_ret status = lzma_stream_buffer_decode(
        &memory_limit, 0, nullptr, reinterpret_cast<const uint8_t*>(stream.data()), &consumed,
        stream.size(), reinterpret_cast<uint8_t*>(to.data()), &size, to.size());
    return status == LZMA_OK ? size : 0;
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

std::shared_ptr<ElfFile> decompress_file(Bytes stream) {
    // Only the pages that are written to take memory.
    const MemoryMap room(-1, 0, kLargestFile, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE);
    return ElfFile::copy_of(room.bytes().first(decompress_at_once(stream, room.bytes())));
}

}  // namespace dcprof::binary
