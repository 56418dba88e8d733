// SPDX-License-Identifier: GPL-2.0-or-later
// Hashing of small keys for open-addressed tables, which need every bit mixed.
#pragma once

#include <cstddef>
#include <cstdint>

namespace dcprof {

inline uint64_t hash_pair(uint64_t a, uint64_t b) {
    __extension__ using Wide = unsigned __int128;
    const Wide product = static_cast<Wide>(a ^ 0x9e3779b97f4a7c15) * (b ^ 0xd6e8feb86659fd93);
    return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

/// For integer and enumeration keys, which std::hash leaves as they are.
struct MixedHash {
    template <typename T>
    size_t operator()(T key) const {
        return hash_pair(static_cast<uint64_t>(key), 0);
    }
};

}  // namespace dcprof
