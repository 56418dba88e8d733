// SPDX-License-Identifier: GPL-2.0-or-later
// Where one build of V8 keeps things. Its v8dbg_ symbols tell some of it, and the rest goes by
// version.
#pragma once

#include "runtime/remote_struct.h"

namespace dcprof::runtime::v8 {

/// Offsets count from the start of an object, whose pointers have 1 added.
struct Layout {
    struct Version {
        int major, minor;
        uint64_t code_data, code_positions, code_flags, code_size;
        uint64_t bytecode_positions;
        uint64_t shared_name, shared_script;
        /// A page's header has its heap, or else at 8 a structure that has it.
        bool has_page_metadata;
        uint64_t page_heap;
        size_t bytecode_count;

        /// ScopeInfo has plain flags and then its position, and optimised code wraps its function.
        bool is_from_13() const { return major >= 13; }
    };
    Version version;

    struct {
        uint16_t bytecode, code, instructions, scope, script, shared;
    } type;
    uint64_t function_shared, shared_flags, bytecodes, instructions;
    uint32_t baseline_kind;
    /// Indexes in the data of optimised code.
    uint64_t literals_index, serial_index, shared_index, inlinings_index;
    /// In a Heap.
    uint64_t full_collections, gc_state;
    uint64_t heap_in_isolate;  ///< 0 if it is not known.
    /// For operands of one, two and four bytes, by bytecode.
    std::vector<std::byte> bytecode_sizes;
    /// The code to which an interpreted function's callees return.
    uint64_t interpreter_begin, interpreter_end;
    /// Where a function that has just been deoptimised goes on.
    std::array<uint64_t, 2> interpreter_entries;
};

/// Nothing, after a notice, if the build is not understood.
std::optional<Layout> read_layout(const Host& host, const SymbolFinder& find);

}  // namespace dcprof::runtime::v8
