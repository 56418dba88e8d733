// SPDX-License-Identifier: GPL-2.0-or-later
// Compresses sections into chunks, and writes those.
#include "store/writer.h"

#include <unistd.h>
#define ZSTD_STATIC_LINKING_ONLY  // For the number of one parameter, which may be refused.
#include <zstd.h>

#include <algorithm>

#include "base/error.h"
#include "store/checked_output.h"
#include "store/chunk.h"
#include "store/encoder.h"

namespace dcprof::store {
namespace {

// Keep chunks far below kLargestPayload for a producer that never flushes.
constexpr size_t kMostWaitingSamples = 1 << 16;
constexpr size_t kMostWaitingRows = 1 << 20;
constexpr size_t kAuxPiece = 4 * kMiB;

/// From this size on, a section gains more from entropy tables of its own than they cost.
constexpr size_t kOwnBlockSize = 192;

/// Names repeat, but the times and stacks of samples are noise. In a chunk that has little else,
/// looking for matches at every byte would cost as much as all the other work on a sample.
constexpr int kStrideAmongSamples = 32;

}  // namespace

struct Writer::State {
    State(const Catalog& catalog, int fd, std::string name)
        : encoder(catalog), output(fd, std::move(name)) {}

    /// Writes `parts` as the payload of one chunk, with a single write.
    void write_chunk(ChunkType type, std::span<const Bytes> parts);

    Encoder encoder;
    CheckedOutput output;
    std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> compressor{ZSTD_createCCtx(), ZSTD_freeCCtx};
    bool can_stride = false;  ///< Entropy coding stays on when the search for matches strides.
    uint32_t segment =
        static_cast<uint32_t>(hash_pair(wall_clock_now(), static_cast<uint64_t>(::getpid())));
    uint64_t samples_written = 0;
    uint64_t written_from_groups = 0;
    uint64_t bytes_written = 0;
    std::vector<Sample> samples;
    SectionWriters sections;
    std::vector<std::byte> chunk;
};

void Writer::State::write_chunk(ChunkType type, std::span<const Bytes> parts) {
    size_t raw_size = 0;
    size_t bound = sizeof(ChunkHeader) + ZSTD_compressBound(0);
    for (const Bytes part : parts) {
        raw_size += part.size();
        bound += ZSTD_compressBound(part.size());
    }
    if (bound > kLargestPayload) {
        fail("cannot write {}: a chunk would exceed the limit of {}", output.name(),
             format_size(kLargestPayload));
    }
    chunk.resize(std::max(chunk.size(), bound));

    ZSTD_outBuffer out{chunk.data(), chunk.size(), sizeof(ChunkHeader)};
    const auto compress = [&](Bytes bytes, ZSTD_EndDirective directive) {
        ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
        size_t left = 0;
        do {
            left = ZSTD_compressStream2(compressor.get(), &out, &in, directive);
            if (ZSTD_isError(left) != 0) {
                fail("cannot compress {}: {}", output.name(), ZSTD_getErrorName(left));
            }
        } while (in.pos < in.size || (directive != ZSTD_e_continue && left > 0));
    };
    ZSTD_CCtx_setPledgedSrcSize(compressor.get(), raw_size);
    for (const Bytes part : parts) {
        compress(part, part.size() >= kOwnBlockSize ? ZSTD_e_flush : ZSTD_e_continue);
    }
    compress({}, ZSTD_e_end);

    const Bytes payload = Bytes(chunk).first(out.pos).subspan(sizeof(ChunkHeader));
    ChunkHeader header{.type = type,
                       .segment = segment,
                       .samples_before = samples_written,
                       .stored_size = static_cast<uint32_t>(payload.size()),
                       .raw_size = static_cast<uint32_t>(raw_size),
                       .payload_crc = crc_of(payload)};
    kMagic.copy(header.magic.data(), header.magic.size());
    header.header_crc =
        crc_of(std::as_bytes(std::span(&header, 1)).first(offsetof(ChunkHeader, header_crc)));
    std::memcpy(chunk.data(), &header, sizeof header);

    output.write(Bytes(chunk).first(out.pos));
    bytes_written += out.pos;
}

Writer::Writer(const Catalog& catalog, int fd, std::string name)
    : state_(std::make_unique<State>(catalog, fd, std::move(name))) {
    if (!state_->compressor) {
        throw std::bad_alloc();
    }
    // The sections are coded so that little repeats, and searching harder for matches gains little.
    ZSTD_CCtx_setParameter(state_->compressor.get(), ZSTD_c_compressionLevel, 1);
    state_->can_stride =
        ZSTD_isError(ZSTD_CCtx_setParameter(state_->compressor.get(), ZSTD_c_literalCompressionMode,
                                            ZSTD_ps_enable)) == 0;
    // This second checksum exposes a chunk that verify() has "mended" by chance.
    ZSTD_CCtx_setParameter(state_->compressor.get(), ZSTD_c_checksumFlag, 1);
}

Writer::~Writer() = default;

void Writer::on_samples(std::span<const Sample> samples) {
    while (!samples.empty()) {
        const auto part = samples.first(std::min(samples.size(), kMostWaitingSamples));
        samples = samples.subspan(part.size());
        state_->samples.insert(state_->samples.end(), part.begin(), part.end());
        if (state_->samples.size() >= kMostWaitingSamples ||
            state_->encoder.waiting_rows() >= kMostWaitingRows) {
            flush();
        }
    }
}

void Writer::on_aux(const AuxData& data) {
    if (state_->bytes_written == 0) {
        flush();
    }
    for (size_t done = 0; done < data.bytes.size(); done += kAuxPiece) {
        ByteWriter place;
        place.varint(data.stream);
        place.varint(data.offset + done);
        const std::array parts{
            place.bytes(), data.bytes.subspan(done, std::min(kAuxPiece, data.bytes.size() - done))};
        state_->write_chunk(ChunkType::aux, parts);
    }
}

void Writer::flush() {
    State& state = *state_;
    state.encoder.encode(state.samples, state.sections);

    std::array<ByteWriter, kSectionCount> headings;
    std::vector<Bytes> parts;
    size_t size = 0;
    for (size_t type = 0; type < kSectionCount; ++type) {
        const Bytes body = state.sections[static_cast<Section>(type)].bytes();
        size += body.size();
        if (!body.empty()) {
            headings[type].varint(type);
            headings[type].varint(body.size());
            parts.insert(parts.end(), {headings[type].bytes(), body});
        }
    }
    const size_t of_samples = state.sections[Section::sample_heads].bytes().size() +
                              state.sections[Section::sample_stacks].bytes().size() +
                              state.sections[Section::sample_times].bytes().size();
    const bool strides = state.can_stride && of_samples > size / 4 * 3;
    ZSTD_CCtx_setParameter(state.compressor.get(), ZSTD_c_targetLength,
                           strides ? kStrideAmongSamples : 0);
    state.write_chunk(state.bytes_written == 0 ? ChunkType::begin : ChunkType::data, parts);

    state.samples_written += state.samples.size();
    state.written_from_groups += std::ranges::count(state.samples, true, &Sample::from_group);
    state.samples.clear();
    for (size_t type = 0; type < kSectionCount; ++type) {
        state.sections[static_cast<Section>(type)].clear();
    }
}

void Writer::finish() {
    flush();
    state_->write_chunk(ChunkType::end, {});
}

void Writer::count_unwritten(uint64_t samples) {
    state_->encoder.count_unwritten(samples);
}

void Writer::hurry() {
    state_->output.hurry();
}

uint64_t Writer::samples_written() const {
    return state_->samples_written - state_->written_from_groups;
}

uint64_t Writer::bytes_written() const {
    return state_->bytes_written;
}

}  // namespace dcprof::store
