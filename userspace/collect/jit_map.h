// SPDX-License-Identifier: GPL-2.0-or-later
// A perf-PID.map, in which a runtime lists the code that it generates: "START SIZE name", in hex.
#pragma once

#include <optional>

#include "base/units.h"
#include "collect/symbol_ranges.h"

namespace dcprof::collect {

/// The lines have no times, and a runtime may reuse an address. So this notes when it first saw
/// each line, and gives no name where that does not settle which function a sample was in.
class JitMap {
public:
    static constexpr uint64_t kLargest = 256 * kMiB;

    struct Answer {
        std::optional<Symbol> symbol;
        bool is_ambiguous = false;
        bool is_lasting = false;  ///< It holds for later samples, until the map grows.
    };

    /// Takes further bytes of the file, which were written between the two times.
    void append(std::string_view text, Nanoseconds after, Nanoseconds before);

    Answer at(uint64_t address, Nanoseconds time);

private:
    struct Window {
        Nanoseconds after;
        Nanoseconds before;
    };

    void add_line(std::string_view line);

    SymbolRanges functions_;
    std::vector<Window> windows_;
    std::string unfinished_;
};

}  // namespace dcprof::collect
