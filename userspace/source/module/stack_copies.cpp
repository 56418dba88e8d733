// SPDX-License-Identifier: GPL-2.0-or-later
// The copy comes with the registers of the last frame, and the mappings that its words point into.
#include "source/module/stack_copies.h"

#include "source/kernel_walk.h"

namespace dcprof::source {
namespace {

void add_mapping(uint64_t start, uint64_t end, Frame first, process::AddressSpace& space) {
    if (has_image(first.kind()) || first.kind() == CodeKind::anonymous) {
        const CodeKind kind = first.kind() == CodeKind::vdso32 ? CodeKind::vdso : first.kind();
        space.map({start, end, first.offset() - (first.address - start), first.file, kind});
    }
}

}  // namespace

void StackCopies::finish_walk(const dcprof_stack& stack, collect::Collector& collector,
                              Trace& trace, std::vector<uint64_t>* stack_pointers) {
    const Frame last = trace.user.back();
    const UserState state = state_in_copy(stack, last);

    space_.clear();
    add_mapping(last.address - last.back_step(), last.address + 1, last, space_);
    const auto* mappings =
        reinterpret_cast<const dcprof_mapping*>(state.stack.data() + stack.nr_bytes);
    for (const dcprof_mapping& raw : std::span(mappings, stack.nr_mappings)) {
        add_mapping(raw.start, raw.end, {raw.start, FileKey{raw.cookie}, raw.place}, space_);
    }

    frames_.assign(trace.user.begin(), trace.user.end() - 1);
    trace.end = collector.unwind(trace, state, space_.mappings(), frames_, stack_pointers);
    if (trace.end == DCPROF_END_UNRESOLVED && (stack.flags & DCPROF_STACK_SOME_MAPPINGS) != 0) {
        trace.end = DCPROF_END_TRIMMED;
    }
    if (frames_.size() >= trace.user.size()) {
        // The module knows better why that frame is unknown, if it is.
        if (Frame& again = frames_[trace.user.size() - 1]; again.kind() == CodeKind::unknown) {
            again = last;
        }
        trace.user = frames_;
    }
}

}  // namespace dcprof::source
