// SPDX-License-Identifier: GPL-2.0-or-later
// A perf-PID.map, in which a runtime lists the code that it generates: "START SIZE name", in hex.
#pragma once

#include <deque>
#include <optional>

#include "base/units.h"
#include "symbols/symbol_ranges.h"

namespace dcprof::symbols {

/// The lines have no times, and a runtime may reuse an address. So this notes when it first saw
/// each line, and gives no name where that does not settle which function a sample was in.
class JitMap {
public:
    static constexpr uint64_t kLargest = 256 * kMiB;

    struct Answer {
        std::optional<Symbol> symbol;
        bool is_ambiguous = false;
        bool is_lasting = false;  ///< It holds for later samples, until the map changes.
        uint32_t version = 0;     ///< How often the file had been written anew by then.
    };

    /// Takes further bytes of the file, which were written between the two times.
    void append(std::string_view text, Nanoseconds after, Nanoseconds before);

    /// The file was written anew between the two times, and lists nothing so far.
    void restart(Nanoseconds after, Nanoseconds before);

    Answer at(uint64_t address, Nanoseconds time);

    /// A JVM's map lists the code that there was when it was asked for one. Other runtimes write
    /// when their code changes, so only here can a line be false before the file says so.
    bool is_snapshot() const { return is_snapshot_; }
    uint32_t version() const { return dropped_ + static_cast<uint32_t>(versions_.size() - 1); }

private:
    struct Window {
        Nanoseconds after = 0;
        Nanoseconds before = 0;
    };

    /// What the file held from one rewrite to the next.
    struct Version {
        Answer at(uint64_t address, Nanoseconds time);

        Window began;
        SymbolRanges functions;
        std::vector<Window> windows;
    };

    void add_line(std::string_view line);

    std::deque<Version> versions_{1};  ///< The last few, for samples that are still on their way.
    uint32_t dropped_ = 0;
    bool is_snapshot_ = false;
    std::string unfinished_;
};

}  // namespace dcprof::symbols
