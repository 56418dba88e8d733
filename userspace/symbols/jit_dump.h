// SPDX-License-Identifier: GPL-2.0-or-later
// A jit-PID.dump, in which a runtime logs the code that it generates, with times, lines and unwind
// information. The format is described in Linux's tools/perf/Documentation.
#pragma once

#include <unordered_map>

#include "base/bytes.h"
#include "symbols/jit_map.h"

namespace dcprof::symbols {

class JitDump {
public:
    /// What it keeps of names, lines and unwind information.
    static constexpr uint64_t kLargest = 256 * kMiB;

    /// `has_clock` says that the samples' times are those of CLOCK_MONOTONIC, as the dump's are.
    explicit JitDump(bool has_clock = true) : has_clock_(has_clock) {}

    /// Takes the whole file, which may have grown. Returns whether it has any new record.
    bool read(Bytes file);
    /// Why it is not used; else empty.
    std::string_view fault() const { return fault_; }

    /// The symbol has the line of the address.
    JitMap::Answer at(uint64_t address, Nanoseconds time);

    /// The .eh_frame of one function. Its id is never another's.
    struct Unwinding {
        uint32_t id = 0;
        uint64_t start = 0;
        Bytes eh_frame;
    };
    std::optional<Unwinding> unwinding_at(uint64_t address, Nanoseconds time);
    bool has_unwinding() const { return has_unwinding_; }

    /// Runtimes write in batches, so other code may have come since then, and not yet be listed.
    Nanoseconds last_time() const { return has_clock_ ? last_time_ : 0; }
    /// How often read() has found something.
    uint32_t version() const { return version_; }

private:
    struct Line {
        uint32_t offset = 0;
        uint32_t number = 0;
        uint32_t file = 0;
    };

    /// What a function keeps when it moves.
    struct Body {
        std::string name;
        std::vector<Line> lines;
        std::string eh_frame;
    };

    /// A function at one address.
    struct Placement {
        uint64_t start = 0;
        uint32_t body = 0;
        Nanoseconds from = 0;
        Nanoseconds until = UINT64_MAX;
    };

    bool read_header(Bytes file);
    void read_load(ByteReader record, Nanoseconds time);
    void read_move(ByteReader record, Nanoseconds time);
    void read_lines(ByteReader record);
    void read_unwinding(ByteReader record);
    void place(uint64_t index, uint64_t size, const Placement& placement);
    /// Sets `is_ambiguous` if times cannot choose among several.
    std::optional<SymbolRanges::Found> find(uint64_t address, Nanoseconds time,
                                            JitMap::Answer& answer);

    bool has_clock_;
    bool has_unwinding_ = false;
    uint64_t line_shift_ = 0;
    std::string_view fault_;
    uint64_t offset_ = 0;
    uint64_t kept_bytes_ = 0;
    uint32_t version_ = 0;
    Nanoseconds last_time_ = 0;

    SymbolRanges ranges_;  ///< Their tags are those of `placements_`.
    std::vector<Placement> placements_;
    std::vector<Body> bodies_;
    std::unordered_map<uint64_t, uint32_t> by_index_;  ///< The last placement of each function.
    std::vector<std::string> files_;
    std::unordered_map<std::string, uint32_t> file_numbers_;
    /// Lines and unwind information come before the function that they are for.
    Body next_;
    uint64_t next_address_ = 0;
};

}  // namespace dcprof::symbols
