// SPDX-License-Identifier: GPL-2.0-or-later
// Lets a process survive when a file that it has mapped shrinks, or cannot be read.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace dcprof {

/// While it lasts, what the file no longer has reads as zeros instead of raising SIGBUS. It must
/// go before the mapping does.
class ShrinkGuard {
public:
    ShrinkGuard() = default;
    explicit ShrinkGuard(std::span<std::byte> mapping);

    /// Whether zeros have been put in.
    bool faulted() const;

    struct Entry;

private:
    std::unique_ptr<Entry, void (*)(Entry*)> entry_{nullptr, nullptr};
};

}  // namespace dcprof
