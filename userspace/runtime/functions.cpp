// SPDX-License-Identifier: GPL-2.0-or-later
// Numbers functions. No number is given twice, so an old frame is never taken for another function.
#include "runtime/functions.h"

#include "base/units.h"

namespace dcprof::runtime {

FunctionId Functions::intern(Function function) {
    constexpr size_t kBytesOfNode = 64;
    function.name.resize(std::min(function.name.size(), kLongestText));
    function.file.resize(std::min(function.file.size(), kLongestText));
    const auto [entry, is_new] =
        ids_.try_emplace(std::move(function), FunctionId{first_ + by_index_.size()});
    if (is_new) {
        by_index_.push_back(&entry->first);
        bytes_ += kBytesOfNode + sizeof(Function) + entry->first.name.capacity() +
                  entry->first.file.capacity();
    }
    return entry->second;
}

bool Functions::is_full() const {
    return bytes_ > 16 * kMiB;
}

void Functions::clear() {
    first_ += by_index_.size();
    ids_.clear();
    by_index_.clear();
    bytes_ = 0;
}

}  // namespace dcprof::runtime
