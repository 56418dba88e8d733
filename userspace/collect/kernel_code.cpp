// SPDX-License-Identifier: GPL-2.0-or-later
// Remembers each address, for as long as its name holds.
#include "collect/kernel_code.h"

namespace dcprof::collect {

void KernelCode::name(std::span<const uint64_t> chain, Nanoseconds time, store::LogFrame* frames) {
    uint64_t back_step = 0;
    for (size_t i = 0; i < chain.size(); ++i) {
        const uint64_t address = chain[i] - back_step;
        const auto found = lasting_.find(address);
        const Known known = found != lasting_.end() ? found->second : name_new(address, time);
        frames[chain.size() - 1 - i] = known.frame;
        // A stub that was itself sampled may not have made its frame yet.
        back_step = known.is_entry_stub && i > 0 ? 0 : 1;
    }
}

KernelCode::Known KernelCode::name_new(uint64_t address, Nanoseconds time) {
    if (const auto known = passing_.find(address); known != passing_.end() &&
                                                   names_.version_at(time) == passing_version_ &&
                                                   known->second.second.contains(time)) {
        return {known->second.first};
    }
    const symbols::KernelNames::Answer answer = names_.at(address, time);
    if (answer.image == nullptr) {
        return {definitions_.unknown(
            address == kHiddenKernelAddress ? Unnamed::kernel_symbols_hidden : Unnamed::no_mapping,
            address)};
    }
    const Symbol* symbol = answer.symbol.name.empty() ? nullptr : &answer.symbol;
    if (!answer.valid) {
        text_ = text_ != kNoImage ? text_ : definitions_.image(*answer.image);
        return lasting_[address] = {definitions_.frame(text_, address, symbol),
                                    answer.is_entry_stub};
    }
    const store::LogFrame frame =
        definitions_.frame(definitions_.image(*answer.image), address, symbol);
    if (const uint64_t version = names_.version_at(0);
        std::exchange(passing_version_, version) != version) {
        passing_.clear();
    }
    passing_[address] = {frame, *answer.valid};
    return {frame};
}

}  // namespace dcprof::collect
