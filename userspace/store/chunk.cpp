// SPDX-License-Identifier: GPL-2.0-or-later
// Checksums of chunks.
#include "store/chunk.h"

#include <isa-l/crc.h>

namespace dcprof::store {

bool is_recording(Bytes start) {
    return start.size() >= kMagic.size() &&
           std::popcount(load<uint64_t>(start.data()) ^ load<uint64_t>(as_bytes(kMagic).data())) <=
               1;
}

uint32_t crc_of(Bytes bytes) {
    return ::crc32_gzip_refl(0, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

Soundness verify(std::span<std::byte> bytes, uint32_t expected_crc) {
    const uint32_t difference = crc_of(bytes) ^ expected_crc;
    if (difference == 0) {
        return Soundness::whole;
    }
    if (std::has_single_bit(difference)) {
        return Soundness::repaired;  // The wrong bit is in the CRC itself.
    }
    // A CRC is linear: flipping a bit changes it by a value that depends only on the bit's
    // distance from the end, and each step back is one turn of the shift register.
    constexpr uint32_t kPolynomial = 0xedb88320;
    uint32_t change = kPolynomial;
    for (size_t bit = bytes.size() * 8; bit-- > 0;) {
        if (change == difference) {
            bytes[bit / 8] ^= std::byte{1} << (bit % 8);
            return Soundness::repaired;
        }
        change = (change >> 1) ^ ((change & 1) != 0 ? kPolynomial : 0);
    }
    return Soundness::damaged;
}

}  // namespace dcprof::store
