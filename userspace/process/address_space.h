// SPDX-License-Identifier: GPL-2.0-or-later
// The executable mappings of one process at one moment.
#pragma once

#include <span>
#include <vector>

#include "model/frame.h"

namespace dcprof::process {

class AddressSpace {
public:
    /// Adds a mapping, cutting away what it overlaps, as MAP_FIXED does.
    void map(const Mapping& mapping);
    void clear() { mappings_.clear(); }

    /// Null in a hole. The result lasts until the next change.
    const Mapping* find(uint64_t address) const;

    Frame frame_at(uint64_t address, bool is_return_address) const {
        return Frame::in(find(address - (is_return_address ? 1 : 0)), address, is_return_address);
    }

    /// Sorted, and without overlaps.
    std::span<const Mapping> mappings() const { return mappings_; }

private:
    std::vector<Mapping> mappings_;
};

}  // namespace dcprof::process
