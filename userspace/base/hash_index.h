// SPDX-License-Identifier: GPL-2.0-or-later
// Finds a row of a table by a hash of its content, without a second copy of the rows.
#pragma once

#include <tsl/robin_map.h>

#include <cstdint>

namespace dcprof {

/// Rows that share a hash take the following values, so a collision costs nothing but time.
template <typename Id>
class HashIndex {
public:
    /// The row that `matches`, or else the one that `add` makes.
    template <typename Matches, typename Add>
    Id intern(uint64_t hash, Matches matches, Add add) {
        for (auto key = static_cast<uint32_t>(hash);; ++key) {
            const auto [entry, is_new] = ids_.try_emplace(key);
            if (is_new) {
                return entry.value() = add();
            }
            if (matches(entry->second)) {
                return entry->second;
            }
        }
    }

private:
    tsl::robin_map<uint32_t, Id> ids_;
};

}  // namespace dcprof
