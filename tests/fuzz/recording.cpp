// SPDX-License-Identifier: GPL-2.0-or-later
// A recording, read and added up as a report would.
//
// Changing bytes at random only ever breaks a checksum. So most mutations unpack a block, change
// its header or its content, and pack it again.
#include <zstd.h>

#include <algorithm>
#include <vector>

#include "analysis/inventory.h"
#include "analysis/profile.h"
#include "analysis/trust.h"
#include "fuzz.h"
#include "report/formats.h"
#include "store/block_file.h"
#include "store/reader.h"

using namespace dcprof;

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace {

using Buffer = std::vector<uint8_t>;
using store::BlockHeader;

constexpr size_t kLargestMutated = 1 << 16;

/// The offsets of the blocks, as far as their sizes lead.
std::vector<size_t> block_offsets(Bytes file) {
    std::vector<size_t> offsets;
    for (ByteReader in(file); in.remaining() != 0;) {
        const size_t offset = file.size() - in.remaining();
        in.take(in.read<BlockHeader>().stored_size);
        if (!in.failed()) {
            offsets.push_back(offset);
        }
    }
    return offsets;
}

/// What stands between the header and the zstd frame.
size_t range_size(const BlockHeader& header) {
    return header.version >= 2 && header.stored_size >= sizeof(store::BlockRange)
               ? sizeof(store::BlockRange)
               : 0;
}

Buffer packed(BlockHeader header, const uint8_t* range, const Buffer& content) {
    const size_t before = sizeof header + range_size(header);
    Buffer block(before + ZSTD_compressBound(content.size()));
    std::copy_n(range, range_size(header), &block[sizeof header]);
    block.resize(before + ZSTD_compress(&block[before], block.size() - before, content.data(),
                                        content.size(), 1));
    header.content_size = content.size();
    header.stored_size = block.size() - sizeof header;
    header.stored_crc = store::crc_of(std::as_bytes(std::span(block)).subspan(sizeof header));
    header.header_crc = header.expected_crc();
    std::memcpy(block.data(), &header, sizeof header);
    return block;
}

}  // namespace

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
    const Bytes file = std::as_bytes(std::span(data, size));
    const std::vector<size_t> offsets = block_offsets(file);
    if (offsets.empty() || seed % 16 == 0) {
        return LLVMFuzzerMutate(data, size, max_size);
    }
    const size_t start = offsets[seed / 16 % offsets.size()];
    auto header = load<BlockHeader>(&file[start]);
    const size_t end = start + sizeof header + header.stored_size;
    Buffer content(kLargestMutated);
    size_t used = ZSTD_decompress(content.data(), content.size(),
                                  data + start + sizeof header + range_size(header),
                                  header.stored_size - range_size(header));
    used = ZSTD_isError(used) != 0 ? 0 : used;
    if (seed % 16 == 1) {
        constexpr size_t kFirst = offsetof(BlockHeader, type);
        constexpr size_t kCount = offsetof(BlockHeader, stored_size) - kFirst;
        LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(&header) + kFirst, kCount, kCount);
    } else {
        used = LLVMFuzzerMutate(content.data(), used, std::min(used + 64, content.size()));
    }
    content.resize(used);

    Buffer result = packed(header, data + start + sizeof header, content);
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

    analysis::Profile profile(std::make_shared<images::ImageCache>(images::SearchPaths{}, notices),
                              {});
    profile.begin_input();
    store::read_recording(fuzz::file_with(input).get(), {}, "input", profile.catalog(), profile,
                          notices);
    profile.finish();
    analysis::describe(analysis::assess(profile), profile, 3);
    fuzz::require(profile.recorded_samples() == inventory.samples(), "both count the same samples");
}
