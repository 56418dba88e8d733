// SPDX-License-Identifier: GPL-2.0-or-later
// HotSpot's compressed integers (UNSIGNED5), which its line tables and scopes are made of.
#pragma once

#include "base/bytes.h"

namespace dcprof::runtime::jvm {

/// Up to five digits to the base of 64, the lowest first. One of the 64 highest bytes says that
/// another follows. From version 21 on no byte is 0, so each counts for one less.
inline uint32_t read_unsigned(ByteReader& in, int version) {
    constexpr unsigned kFirstHighByte = 192;
    uint32_t sum = 0;
    for (unsigned shift = 0; shift <= 24; shift += 6) {
        const uint32_t byte = in.read<uint8_t>();
        sum += (byte - (version >= 21 ? 1 : 0)) << shift;
        if (byte < kFirstHighByte) {
            break;
        }
    }
    return sum;
}

/// Gives the two's complement.
inline uint32_t read_signed(ByteReader& in, int version) {
    const uint32_t value = read_unsigned(in, version);
    return (value >> 1) ^ (0 - (value & 1));
}

}  // namespace dcprof::runtime::jvm
