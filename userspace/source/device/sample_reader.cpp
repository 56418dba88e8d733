// SPDX-License-Identifier: GPL-2.0-or-later
// Turns the module's samples into the records that all sources give.
#include "source/device/sample_reader.h"

#include <algorithm>
#include <cstring>

namespace dcprof::source {
namespace {

Unnamed why_unresolved(uint64_t reason) {
    switch (reason) {
    case DCPROF_UNRESOLVED_NO_MAPPING:
        return Unnamed::no_mapping;
    case DCPROF_UNRESOLVED_TABLE_FULL:
        return Unnamed::cookie_table_full;
    default:
        return reason < DCPROF_NR_UNRESOLVED ? Unnamed::mapping_busy : Unnamed::other;
    }
}

void read_place(uint64_t cookie, uint64_t place, Frame& frame) {
    frame.offset = DCPROF_PLACE_OFFSET(place);
    frame.file = FileKey{cookie};
    frame.is_return_address = (DCPROF_PLACE_FLAGS(place) & DCPROF_FRAME_RETURN) != 0;
    frame.kind = CodeKind::file;
    const unsigned kind = DCPROF_PLACE_KIND(place);
    if (kind == DCPROF_FRAME_FILE) [[likely]] {
        return;
    }
    frame.file = kind == DCPROF_FRAME_VDSO32 ? kVdso32 : kNoFile;
    if (kind == DCPROF_FRAME_VDSO || kind == DCPROF_FRAME_VDSO32) {
        frame.kind = CodeKind::vdso;
    } else if (kind == DCPROF_FRAME_ANON) {
        frame.kind = CodeKind::anonymous;
    } else {
        frame.kind = CodeKind::unknown;
        frame.problem =
            kind == DCPROF_FRAME_UNRESOLVED ? why_unresolved(frame.offset) : Unnamed::other;
    }
}

/// A chain of frame pointers ends wherever code keeps none, so its end proves nothing.
StackEnd to_stack_end(uint16_t end, bool by_frame_pointer) {
    switch (end) {
    case DCPROF_END_NOT_WALKED:
        return StackEnd::not_walked;
    case DCPROF_END_NO_USER:
    case DCPROF_END_IN_EXEC:
        return StackEnd::no_user_stack;
    case DCPROF_END_OUTERMOST:
        return by_frame_pointer ? StackEnd::chain_end : StackEnd::entry_point;
    case DCPROF_END_DEPTH:
        return StackEnd::depth_limit;
    case DCPROF_END_UNREADABLE:
        return by_frame_pointer ? StackEnd::chain_end : StackEnd::unreadable_stack;
    case DCPROF_END_BAD_FRAME:
        return by_frame_pointer ? StackEnd::chain_end : StackEnd::bad_frame;
    case DCPROF_END_UNRESOLVED:
    case DCPROF_END_TRAMPOLINE:
        return StackEnd::unknown_code;
    case DCPROF_END_NO_ROWS:
    case DCPROF_END_COMPLEX_RULE:
    case DCPROF_END_NO_RULE:
        return StackEnd::no_unwind_info;
    case DCPROF_END_SWITCHED:
        return StackEnd::unreadable_stack;
    case DCPROF_END_TIME:
        return StackEnd::time_limit;
    default:
        return StackEnd::other;
    }
}

}  // namespace

const SampleRecord& DeviceSampleReader::read(const dcprof_sample& sample) {
    const dcprof_task& task = sample.task;
    thread_ = {.name = {task.comm, ::strnlen(task.comm, sizeof task.comm)},
               .executable = FileKey{task.exe},
               .generation = task.generation,
               .namespace_pid = task.ns_pid};

    const auto* kernel = reinterpret_cast<const uint64_t*>(
        reinterpret_cast<const std::byte*>(&sample) + sample.frames_at);
    const auto* user = reinterpret_cast<const dcprof_frame*>(kernel + sample.nr_kernel);
    if (frames_.size() < sample.nr_user) {
        frames_.resize(sample.nr_user);
    }
    Frame* frame = frames_.data();
    for (const dcprof_frame& raw : std::span(user, sample.nr_user)) {
        frame->address = raw.address;
        read_place(raw.cookie, raw.place, *frame++);
    }

    record_.time = sample.time;
    record_.period = sample.period;
    record_.cgroup_id = task.cgroup;
    record_.event = sample.event;
    record_.cpu = sample.cpu;
    record_.pid = task.pid;
    record_.tid = task.tid;
    record_.mode = (sample.flags & DCPROF_SAMPLE_KERNEL) != 0 ? CpuMode::kernel : CpuMode::user;
    record_.end = to_stack_end(sample.end, call_graph_ == DCPROF_CALL_GRAPH_FP ||
                                               (sample.flags & DCPROF_SAMPLE_32BIT) != 0);
    record_.kernel_chain = {kernel, sample.nr_kernel};
    record_.user_frames = {frames_.data(), sample.nr_user};
    record_.thread = &thread_;
    record_.user_state = nullptr;
    if ((sample.flags & DCPROF_SAMPLE_STACK) != 0 && sample.nr_user > 0) {
        read_stack(*reinterpret_cast<const dcprof_stack*>(user + sample.nr_user));
    }
    return record_;
}

void DeviceSampleReader::read_stack(const dcprof_stack& stack) {
    const std::byte* bytes = reinterpret_cast<const std::byte*>(&stack) + stack.size;
    state_.architecture = kNativeArchitecture;
    state_.pc = record_.user_frames.back().address;
    state_.pc_is_return_address = record_.user_frames.back().is_return_address;
    state_.known = static_cast<uint32_t>(stack.regs_known);
    std::copy_n(stack.regs, state_.registers.size(), state_.registers.begin());
    state_.stack_address = stack.base;
    state_.stack = {bytes, stack.nr_bytes};
    state_.holes = stack.holes;
    state_.trimmed = (stack.flags & DCPROF_STACK_TRIMMED) != 0;

    mappings_.clear();
    const auto* mappings = reinterpret_cast<const dcprof_mapping*>(bytes + stack.nr_bytes);
    for (const dcprof_mapping& raw : std::span(mappings, stack.nr_mappings)) {
        Frame first;
        read_place(raw.cookie, raw.place, first);
        if (first.kind != CodeKind::unknown) {
            mappings_.push_back({raw.start, raw.end, first.offset, first.file, first.kind});
        }
    }
    record_.user_state = &state_;
    record_.mappings = mappings_;
}

}  // namespace dcprof::source
