// SPDX-License-Identifier: GPL-2.0-or-later
// Finds a row of a table by a hash of its content, without a second copy of the rows.
//
// A large profile's tables outgrow the CPU's caches. Unlike a library's map, this one can be asked
// to fetch an entry ahead of its use, so that the misses of many lookups overlap.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace dcprof {

template <typename Id>
class HashIndex {
public:
    /// The row that `matches`, or else the one that `add` makes.
    template <typename Matches, typename Add>
    Id intern(uint64_t hash, Matches matches, Add add) {
        const uint32_t tag = static_cast<uint32_t>(hash) | kUsed;
        size_t at = tag & mask_;
        for (; slots_[at].tag != 0; at = (at + 1) & mask_) {
            if (slots_[at].tag == tag && matches(slots_[at].id)) {
                return slots_[at].id;
            }
        }
        const Id id = add();
        slots_[at] = {tag, id};
        if (2 * ++used_ > mask_) [[unlikely]] {
            grow();
        }
        return id;
    }

    void prefetch(uint64_t hash) const { __builtin_prefetch(&slots_[hash & mask_]); }

private:
    static constexpr uint32_t kUsed = 1U << 31;

    struct Slot {
        uint32_t tag = 0;  ///< The low bits of the hash, and kUsed.
        Id id{};
    };

    [[gnu::noinline]] void grow() {
        mask_ = 2 * mask_ + 1;
        for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(mask_ + 1))) {
            if (slot.tag != 0) {
                size_t at = slot.tag & mask_;
                while (slots_[at].tag != 0) {
                    at = (at + 1) & mask_;
                }
                slots_[at] = slot;
            }
        }
    }

    size_t mask_ = 15;
    size_t used_ = 0;
    std::vector<Slot> slots_ = std::vector<Slot>(mask_ + 1);
};

}  // namespace dcprof
