// SPDX-License-Identifier: GPL-2.0-or-later
// The definitions that this machine has sent to a store for one day. It is kept in the cache, and
// losing it only means that they are sent again. It has two sorted lists, so that most pushes
// write only the short one.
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
          older_(cache.load_blob(folder_, kOlder)),
          recent_(cache.load_blob(folder_, kRecent)) {}

    bool was_empty() const { return older_.bytes.empty() && recent_.bytes.empty(); }

    /// Returns whether it is new.
    bool add(uint64_t hash) {
        return !std::ranges::binary_search(hashes_in(older_), hash) &&
               !std::ranges::binary_search(hashes_in(recent_), hash) && added_.insert(hash).second;
    }

    /// Call it once the store has all that were added.
    void save() {
        if (added_.empty()) {
            return;
        }
        std::vector<uint64_t> all(added_.begin(), added_.end());
        std::ranges::sort(all);
        const auto merge = [&](std::span<const uint64_t> more) {
            const auto middle = all.insert(all.end(), more.begin(), more.end());
            std::inplace_merge(all.begin(), middle, all.end());
        };
        merge(hashes_in(recent_));
        if (all.size() > kMostRecent) {
            if (all.size() + hashes_in(older_).size() <= kMost) {
                merge(hashes_in(older_));
            }
            cache_.store_blob(folder_, kOlder, std::as_bytes(std::span(all)));
            all.clear();
        }
        cache_.store_blob(folder_, kRecent, std::as_bytes(std::span(all)));
    }

private:
    static constexpr const char* kOlder = "sent-1";
    static constexpr const char* kRecent = "sent-lately-1";
    static constexpr size_t kMostRecent = 1 << 15;
    /// Beyond this it starts afresh.
    static constexpr size_t kMost = 1 << 20;

    static std::span<const uint64_t> hashes_in(const binary::Blob& blob) {
        return {reinterpret_cast<const uint64_t*>(blob.bytes.data()),
                blob.bytes.size() / sizeof(uint64_t)};
    }

    images::FileStore& cache_;
    std::string folder_;
    binary::Blob older_;
    binary::Blob recent_;
    tsl::robin_set<uint64_t> added_;
};

}  // namespace dcprof::fleet
