// SPDX-License-Identifier: GPL-2.0-or-later
// One block of HotSpot's code cache: a compiled method (an nmethod), stubs, or the interpreter.
#pragma once

#include <map>
#include <unordered_map>

#include "runtime/jvm/reuse.h"

namespace dcprof::runtime::jvm {

/// One method among those that were inlined into each other at some place.
struct Scope {
    uint32_t caller = 0;  ///< Where its scope is in the debug information; 0 if it has none.
    uint32_t bytecode_index = 0;
    uint32_t line = 0;
    FunctionId function{};
};

struct Blob {
    enum class Kind : uint8_t { stubs, adapters, interpreter, method };

    /// What does not change while it lives. All places are addresses.
    struct Header {
        uint64_t name = 0;
        uint64_t code_begin = 0;
        uint64_t code_end = 0;
        uint64_t frame_complete = 0;  ///< Where its prologue ends; 0 if that is not known.
        uint64_t frame_bytes = 0;     ///< With the return address; 0 if that is not known.

        // Of a method.
        uint32_t compile_id = 0;
        int32_t original_pc = 0;  ///< From sp: where a deoptimised frame has its true pc.
        uint64_t verified_entry = 0;
        uint64_t stubs = 0;
        uint64_t deopt = 0;
        uint64_t deopt_mh = 0;
        uint64_t metadata = 0;
        uint64_t scopes = 0;
        uint64_t pcs = 0;
        uint64_t pcs_end = 0;

        bool operator==(const Header&) const = default;
    };

    /// A place that the compiler has described: as a rule, a call's return address or a poll.
    struct Described {
        uint32_t offset = 0;  ///< From `code_begin`.
        uint32_t scope = 0;
    };

    uint64_t block = 0;  ///< Where its block of the heap begins.
    Kind kind = Kind::stubs;
    Header header;
    uint64_t method = 0;
    Tenure tenure;

    // These are read when they are first needed.
    std::optional<std::vector<Described>> described;
    std::unordered_map<uint32_t, Scope> scopes;
    /// By a described place: the instructions of the loop that polls there, as sorted offsets.
    std::map<uint32_t, std::vector<uint32_t>> loops;
    std::optional<FunctionId> function;

    bool covers(uint64_t address) const {
        return address >= header.code_begin && address < header.code_end;
    }
};

}  // namespace dcprof::runtime::jvm
