// SPDX-License-Identifier: GPL-2.0-or-later
// Where one build of HotSpot keeps things. Nearly all of it comes from the tables that the VM
// exports for its own debugger (vmStructs).
#pragma once

#include "runtime/remote_struct.h"

namespace dcprof::runtime::jvm {

/// Addresses in the process that come from libjvm.so's symbols. 0 for one that it lacks.
struct Symbols {
    explicit Symbols(const SymbolFinder& find);

    /// The exported variables that describe a table.
    struct Table {
        uint64_t entries, stride, type_name;
    };
    Table structs, types;
    uint64_t field_name, field_is_static, field_offset, field_address, type_size;

    // A stripped file lacks these. It then takes two sightings to prove what some code is.
    uint64_t sweeps_begun, sweeps_finished, gc_epoch, unloaded_classes, redefinitions,
        has_redefined;
    uint64_t stub_names, debug_non_safepoints, return_barrier;
};

/// Offsets of fields, and sizes.
struct Layout {
    Symbols symbols;
    int version = 0;

    // Addresses of variables.
    uint64_t code_low, code_high, code_heaps, interpreter, call_stub_return, collected_heap;

    uint64_t array_length, array_data, collections, counter_value;
    struct {
        uint64_t memory, segment_map, log2_segment, low;
        uint64_t block_size, block_used;
    } heap;
    struct {
        uint64_t size, name, frame_complete, frame_size, code_begin, code_end;
        uint64_t relocation_size, mutable_data;
    } blob;
    struct {
        uint64_t size, method, compile_id, verified_entry, stubs, original_pc, deopt, deopt_mh;
        uint64_t metadata, scopes, pcs, pcs_end, immutable_data;
    } nmethod;
    struct {
        uint64_t buffer, end, codelet_size, codelet_description, codelet_header;
    } queue;
    struct {
        uint64_t const_method, size, pool, words, flags, code_size, name_index;
    } method;
    struct {
        uint64_t size, holder, cache, source_index;
    } pool;
    struct {
        uint64_t name, serial, source_index, symbol_length, symbol_body;
    } klass;

    /// From 25 on, a blob has offsets in place of pointers, and its debug information is elsewhere.
    bool has_split_nmethods() const { return version >= 25; }
};

struct LayoutResult {
    std::optional<Layout> layout;
    /// Without a layout: why there will never be one. Empty if the VM has yet to start.
    std::string refusal;
};

LayoutResult read_layout(const Host& host, const Symbols& symbols);

}  // namespace dcprof::runtime::jvm
