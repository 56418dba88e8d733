// SPDX-License-Identifier: GPL-2.0-or-later
// What the tool knows during one walk up one stack.
#pragma once

#include <algorithm>
#include <bit>

#include "unwind/dwarf_step.h"
#include "unwind/frame.h"
#include "unwind/unwinder.h"

namespace dcprof::unwind {

struct Walk {
    Unwinder& unwinder;
    const UserState& state;
    std::span<const Mapping> mappings;
    std::vector<Frame>& frames;
    size_t limit;
    Stack stack;
    const uint64_t* registers;
    uint32_t known;
    Registers* all_registers = nullptr;  ///< Set for the walk through libdw.
    OtherCode* other = nullptr;
    std::vector<uint64_t>* stack_pointers = nullptr;

    // The code that the walk is in. Most callers are in the same mapping as their callee.
    Mapping mapping;
    ImageCfi* rows = nullptr;
    Row generated{};  ///< The last row of generated code.

    Offset offset_of(uint64_t address) const { return address - mapping.start + mapping.offset; }

    bool is_for_runtime(uint64_t address) const {
        return (rows == nullptr || rows->is_embedded(offset_of(address))) && other != nullptr;
    }

    bool enter(uint64_t address) {
        const auto found = std::ranges::upper_bound(mappings, address, {}, &Mapping::end);
        if (found == mappings.end() || found->start > address) {
            return false;
        }
        mapping = *found;
        rows = unwinder.cfi_of(mapping);
        if (rows == nullptr && other != nullptr) [[unlikely]] {
            mapping = other->identify(mapping, address);
            rows = unwinder.cfi_of(mapping);
        }
        if (rows != nullptr && rows->architecture() != state.architecture) {
            rows = nullptr;
        }
        return true;
    }

    dcprof_unwind_frame start(dcprof_unwind_arch arch, uint64_t pc, bool interrupted) const {
        const uint64_t sp = registers[dcprof_unwind_sp_number(arch)];
        const unsigned fp = dcprof_unwind_fp_number(arch);
        // Authentication codes lie above the highest bit that any address has.
        const uint64_t highest = std::max(sp, mappings.empty() ? 0 : mappings.back().end - 1);
        dcprof_unwind_frame frame;
        dcprof_unwind_start(&frame, pc, sp, registers[fp],
                            UINT64_MAX >> std::countl_zero(highest | 1));
        frame.flags = interrupted ? DCPROF_FRAME_INTERRUPTED : 0;
        frame.fp_at = (known >> fp & 1) != 0 ? 0 : DCPROF_UNWIND_LOST;
        return frame;
    }
};

/// For a walk that has ended at `frame` because the stack was not there to read. Where code is
/// known to keep frame pointers, this goes on by the chain that the kernel has followed. Returns
/// whether that has made the stack whole.
bool follow_chain(Walk& walk, dcprof_unwind_arch arch, const dcprof_unwind_frame& frame);

}  // namespace dcprof::unwind

struct dcprof_unwind_thread : dcprof::unwind::Walk {};

static inline bool dcprof_unwind_read(dcprof_unwind_thread* thread, __u64 address, __u64* value) {
    return thread->stack.read(address, *value);
}

static inline bool dcprof_unwind_read_code(dcprof_unwind_thread* thread, __u64 address,
                                           __u64* value) {
    if (thread->rows == nullptr) {
        return thread->stack.read(address, *value);
    }
    dcprof::ByteReader code(thread->rows->image().bytes(thread->offset_of(address), sizeof *value));
    *value = code.read<__u64>();
    return !code.failed();
}

static inline bool dcprof_unwind_read_register(dcprof_unwind_thread* thread, unsigned reg,
                                               __u64* value) {
    *value = thread->registers[reg];
    return (thread->known >> reg & 1) != 0;
}
