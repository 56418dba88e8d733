// SPDX-License-Identifier: GPL-2.0-or-later
// The bytecode or the machine code of one function, and the source that each part of it comes from.
#pragma once

#include "runtime/v8/owners.h"
#include "runtime/v8/sources.h"

namespace dcprof::runtime::v8 {

/// Code as it was found in the heap.
struct FoundCode {
    enum class Kind : uint8_t { bytecode, baseline, optimised, regexp, stub };

    Kind kind = Kind::stub;
    uint64_t begin = 0;  ///< Its first instruction; for bytecode, the pointer to it.
    uint64_t end = 0;
    uint64_t object = 0;
    /// Its function, and that one's serial number. 0 if it has none, or none was found.
    uint64_t shared = 0;
    uint64_t serial = 0;
    uint64_t optimisation = 0;  ///< Tells apart the optimised codes of a heap.

    bool lacks_function() const { return kind < Kind::regexp && serial == 0; }
    bool is_same(const FoundCode& other) const {
        return kind == other.kind && begin == other.begin && end == other.end &&
               serial == other.serial && optimisation == other.optimisation;
    }
};

/// It needs nothing from the process.
class CodeMap {
public:
    /// The code has to be alive. Null if it cannot be read.
    static std::shared_ptr<const CodeMap> read(Objects& objects, Sources& sources,
                                               const FoundCode& code);

    /// Appends the frames of the bytecode or instruction at that offset, innermost first.
    void name(uint64_t offset, uint64_t address, std::vector<Frame>& frames) const;
    size_t bytes() const;

private:
    struct Place {
        uint32_t line = 0;
        uint32_t call = 0;  ///< In `calls_`.
    };
    /// The function itself, and then each call that was inlined.
    struct Call {
        std::optional<FunctionId> function;
        Place caller;
    };

    void read_places(Bytes table, std::span<const Source> sources);
    bool read_optimised(Objects& objects, Sources& sources, const Source& own, uint64_t code);
    void move_to_baseline(Objects& objects, uint64_t bytecode, Bytes lengths);

    std::vector<Call> calls_;
    std::vector<std::pair<uint32_t, Place>> places_;  ///< By their first offsets, sorted.
};

/// `hints` are what may be the code's SharedFunctionInfo. Both give nothing unless there is code.
std::optional<FoundCode> find_bytecode(Objects& objects, Owners& owners, uint64_t pointer,
                                       std::span<const uint64_t> hints);
std::optional<FoundCode> find_machine_code(Objects& objects, Owners& owners, uint64_t address,
                                           std::span<const uint64_t> hints);

}  // namespace dcprof::runtime::v8
