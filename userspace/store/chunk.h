// SPDX-License-Identifier: GPL-2.0-or-later
// The frames of a recording. Documentation/file-format.md is the specification.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>

#include "base/bytes.h"

namespace dcprof::store {

static_assert(std::endian::native == std::endian::little,
              "headers are stored as they lie in memory");

constexpr std::string_view kMagic{"DCPROF\0\n", 8};
constexpr uint16_t kFormatVersion = 1;
constexpr uint32_t kLargestPayload = 256 << 20;

/// A recording is a row of segments. Each has a catalog of its own, and stands alone.
enum class ChunkType : uint16_t {
    begin = 1,  ///< Starts a segment. Its payload is that of a data chunk.
    data = 2,
    aux = 3,
    end = 4,
};

/// Is followed by one zstd frame.
struct ChunkHeader {
    std::array<char, 8> magic{};
    uint16_t version = kFormatVersion;
    ChunkType type = ChunkType::data;
    uint32_t segment = 0;  ///< Tells a segment from the one before, should its first chunk be lost.
    uint64_t samples_before = 0;  ///< In this segment; says how many a damaged chunk held.
    uint32_t stored_size = 0;
    uint32_t raw_size = 0;
    uint32_t payload_crc = 0;
    uint32_t header_crc = 0;  ///< Of all the fields above.
};
static_assert(sizeof(ChunkHeader) == 40);

/// Whether a file that starts with these bytes is a recording. One wrong bit is forgiven.
bool is_recording(Bytes start);

uint32_t crc_of(Bytes bytes);

enum class Soundness : uint8_t { whole, repaired, damaged };

/// Checks bytes against their CRC, and mends them if a single bit is wrong. Later chunks build on
/// the names that a chunk defines, so saving it is worth more than its own samples.
Soundness verify(std::span<std::byte> bytes, uint32_t expected_crc);

}  // namespace dcprof::store
