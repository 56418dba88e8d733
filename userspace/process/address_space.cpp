// SPDX-License-Identifier: GPL-2.0-or-later
// The executable mappings of one process at one moment.
#include "process/address_space.h"

#include <algorithm>

namespace dcprof::process {

void AddressSpace::map(const Mapping& mapping) {
    if (mapping.start >= mapping.end) {
        return;
    }
    const auto first = std::ranges::upper_bound(mappings_, mapping.start, {}, &Mapping::end);
    const auto last = std::ranges::lower_bound(mappings_, mapping.end, {}, &Mapping::start);

    std::array<Mapping, 3> pieces;
    size_t count = 0;
    if (first != last && first->start < mapping.start) {
        pieces[count] = *first;
        pieces[count++].end = mapping.start;
    }
    pieces[count++] = mapping;
    if (first != last && std::prev(last)->end > mapping.end) {
        Mapping& tail = pieces[count++] = *std::prev(last);
        tail.offset += mapping.end - tail.start;
        tail.start = mapping.end;
    }
    mappings_.insert(mappings_.erase(first, last), pieces.begin(), pieces.begin() + count);
}

const Mapping* AddressSpace::find(uint64_t address) const {
    const auto found = std::ranges::upper_bound(mappings_, address, {}, &Mapping::end);
    return found != mappings_.end() && found->start <= address ? &*found : nullptr;
}

}  // namespace dcprof::process
