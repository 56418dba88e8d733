// SPDX-License-Identifier: GPL-2.0-or-later
// A recording, read and added up as a report would.
//
// Changing bytes at random only ever breaks a checksum. So most mutations unpack a chunk, change
// its header or its payload, and pack it again.
#include <zstd.h>

#include <algorithm>
#include <vector>

#include "analysis/inventory.h"
#include "analysis/profile.h"
#include "analysis/trust.h"
#include "fuzz.h"
#include "report/inventory_view.h"
#include "store/chunk.h"
#include "store/reader.h"

using namespace dcprof;

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace {

using Buffer = std::vector<uint8_t>;
using store::ChunkHeader;

constexpr size_t kLargestMutated = 1 << 16;

/// The offsets of the chunks, as far as their sizes lead.
std::vector<size_t> chunk_offsets(Bytes file) {
    std::vector<size_t> offsets;
    for (ByteReader in(file); in.remaining() != 0;) {
        const size_t offset = file.size() - in.remaining();
        in.take(in.read<ChunkHeader>().stored_size);
        if (!in.failed()) {
            offsets.push_back(offset);
        }
    }
    return offsets;
}

Buffer packed(ChunkHeader header, const Buffer& payload) {
    Buffer chunk(sizeof header + ZSTD_compressBound(payload.size()));
    uint8_t* const stored = chunk.data() + sizeof header;
    header.raw_size = payload.size();
    header.stored_size =
        ZSTD_compress(stored, chunk.size() - sizeof header, payload.data(), payload.size(), 1);
    header.payload_crc = store::crc_of(std::as_bytes(std::span(stored, header.stored_size)));
    header.header_crc = store::crc_of(
        std::as_bytes(std::span(&header, 1)).first(offsetof(ChunkHeader, header_crc)));
    std::memcpy(chunk.data(), &header, sizeof header);
    chunk.resize(sizeof header + header.stored_size);
    return chunk;
}

}  // namespace

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
    const Bytes file = std::as_bytes(std::span(data, size));
    const std::vector<size_t> offsets = chunk_offsets(file);
    if (offsets.empty() || seed % 16 == 0) {
        return LLVMFuzzerMutate(data, size, max_size);
    }
    const size_t start = offsets[seed / 16 % offsets.size()];
    auto header = load<ChunkHeader>(&file[start]);
    const size_t end = start + sizeof header + header.stored_size;
    Buffer payload(kLargestMutated);
    size_t used = ZSTD_decompress(payload.data(), payload.size(), data + start + sizeof header,
                                  header.stored_size);
    used = ZSTD_isError(used) != 0 ? 0 : used;
    if (seed % 16 == 1) {
        constexpr size_t kFirst = offsetof(ChunkHeader, type);
        constexpr size_t kCount = offsetof(ChunkHeader, stored_size) - kFirst;
        LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(&header) + kFirst, kCount, kCount);
    } else {
        used = LLVMFuzzerMutate(payload.data(), used, std::min(used + 64, payload.size()));
    }
    payload.resize(used);

    Buffer result = packed(header, payload);
    result.insert(result.begin(), data, data + start);
    result.insert(result.end(), data + end, data + size);
    result.resize(std::min(result.size(), max_size));
    std::copy(result.begin(), result.end(), data);
    return result.size();
}

FUZZ_TARGET(input) {
    Notices notices;
    Catalog catalog;
    analysis::Inventory inventory(catalog);
    store::read_recording(fuzz::file_with(input).get(), {}, "input", catalog, inventory, notices);
    Output out;
    report::write_inventory_text(inventory, out);
    report::write_inventory_json(inventory, out);

    analysis::Profile profile(std::make_shared<binary::ImageCache>(binary::SearchPaths{}, notices),
                              {});
    profile.begin_input();
    store::read_recording(fuzz::file_with(input).get(), {}, "input", profile.catalog(), profile,
                          notices);
    profile.finish();
    analysis::describe(analysis::assess(profile), profile, 3);
    fuzz::require(profile.recorded_samples() == inventory.samples(), "both count the same samples");
}
