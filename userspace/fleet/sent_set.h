// SPDX-License-Identifier: GPL-2.0-or-later
// The definitions that this machine has sent to a store for one day. It is kept in the cache, and
// losing it only means that they are sent again.
#pragma once

#include <tsl/robin_set.h>

#include <algorithm>

#include "fleet/schema.h"
#include "images/file_store.h"

namespace dcprof::fleet {

class SentSet {
public:
    SentSet(images::FileStore& cache, uint64_t store, Day day)
        : cache_(cache),
          folder_(fmt::format("{:016x}{:04x}", store, day)),
          blob_(cache.load_blob(folder_, kEntry)),
          sorted_(reinterpret_cast<const uint64_t*>(blob_.bytes.data()),
                  blob_.bytes.size() / sizeof(uint64_t)) {}

    bool was_empty() const { return sorted_.empty(); }

    /// Returns whether it is new.
    bool add(uint64_t hash) {
        return !std::ranges::binary_search(sorted_, hash) && added_.insert(hash).second;
    }

    /// Call it once the store has all that were added.
    void save() {
        if (added_.empty()) {
            return;
        }
        std::vector<uint64_t> all(added_.begin(), added_.end());
        std::ranges::sort(all);
        if (all.size() + sorted_.size() <= kMost) {
            const auto middle = all.insert(all.end(), sorted_.begin(), sorted_.end());
            std::inplace_merge(all.begin(), middle, all.end());
        }
        cache_.store_blob(folder_, kEntry, std::as_bytes(std::span(all)));
    }

private:
    static constexpr const char* kEntry = "sent-1";
    /// Beyond this it starts afresh.
    static constexpr size_t kMost = 1 << 20;

    images::FileStore& cache_;
    std::string folder_;
    binary::Blob blob_;
    std::span<const uint64_t> sorted_;
    tsl::robin_set<uint64_t> added_;
};

}  // namespace dcprof::fleet
