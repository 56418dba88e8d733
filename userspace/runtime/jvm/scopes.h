// SPDX-License-Identifier: GPL-2.0-or-later
// Which methods, inlined into each other, run at an address in a compiled method.
#pragma once

#include "runtime/jvm/code_cache.h"
#include "runtime/jvm/methods.h"

namespace dcprof::runtime::jvm {

class Scopes {
public:
    Scopes(const Host& host, const Layout& layout, CodeCache& code, Methods& methods)
        : host_(host),
          layout_(layout),
          code_(code),
          methods_(methods),
          describes_all_(read_or_zero<uint8_t>(host, layout.symbols.debug_non_safepoints) != 0) {}

    /// Appends the frames, innermost first. False if their methods cannot be proven.
    bool name(Blob& blob, uint64_t pc, bool is_return_address, Nanoseconds time,
              std::vector<Frame>& frames);

private:
    /// Outermost first.
    using Chain = std::vector<Scope>;

    const std::vector<Blob::Described>& described(Blob& blob);
    bool read_chain(Blob& blob, uint32_t offset, Nanoseconds time, Chain& chain);
    bool read_between(Blob& blob, uint32_t offset, size_t next, Nanoseconds time);
    bool is_in_loop(Blob& blob, Blob::Described place, uint32_t offset, Nanoseconds time);

    const Host& host_;
    const Layout& layout_;
    CodeCache& code_;
    Methods& methods_;
    bool describes_all_;
    Chain chain_;
    Chain other_;
};

}  // namespace dcprof::runtime::jvm
