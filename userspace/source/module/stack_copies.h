// SPDX-License-Identifier: GPL-2.0-or-later
// Goes on with a walk that the module has handed over, with a copy of the stack.
#pragma once

#include "collect/collector.h"
#include "lists/record.h"
#include "model/trace.h"
#include "process/address_space.h"

namespace dcprof::source {

/// Null if the sample has none.
inline const dcprof_list* list_in(const dcprof_sample& sample) {
    if ((sample.flags & DCPROF_SAMPLE_LIST) == 0) [[likely]] {
        return nullptr;
    }
    const std::byte* at = reinterpret_cast<const std::byte*>(&sample) + sample.frames_at +
                          sample.nr_kernel * sizeof(uint64_t) +
                          sample.nr_user * sizeof(dcprof_frame);
    if ((sample.flags & DCPROF_SAMPLE_STACK) != 0) {
        const auto& stack = *reinterpret_cast<const dcprof_stack*>(at);
        at += stack.size + stack.nr_bytes + stack.nr_mappings * sizeof(dcprof_mapping);
    }
    return reinterpret_cast<const dcprof_list*>(at);
}

class StackCopies {
public:
    /// Replaces the trace's user frames, of which there is at least one, with all that can be
    /// found. They last until the next call.
    void finish_walk(const dcprof_stack& stack, collect::Collector& collector, Trace& trace,
                     std::vector<uint64_t>* stack_pointers);

private:
    process::AddressSpace space_;
    std::vector<Frame> frames_;
};

}  // namespace dcprof::source
