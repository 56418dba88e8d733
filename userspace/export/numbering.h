// SPDX-License-Identifier: GPL-2.0-or-later
// Most formats keep their strings and frames in tables, and refer to them by number.
#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <type_traits>
#include <vector>

#include "base/hash.h"

namespace dcprof::exports {

/// Numbers distinct strings, integers or ids from 0, in the order in which they first come.
template <typename Key>
class Numbering {
public:
    uint32_t operator()(const Key& key) {
        const auto [entry, is_new] = numbers_.try_emplace(key, size());
        if (is_new) {
            keys_.push_back(key);
        }
        return entry->second;
    }

    const Key& operator[](uint32_t number) const { return keys_[number]; }
    uint32_t size() const { return static_cast<uint32_t>(keys_.size()); }
    const std::vector<Key>& keys() const { return keys_; }

private:
    using Hash = std::conditional_t<std::is_class_v<Key>, std::hash<Key>, MixedHash>;

    tsl::robin_map<Key, uint32_t, Hash> numbers_;
    std::vector<Key> keys_;
};

}  // namespace dcprof::exports
