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

[[gnu::always_inline]] inline void read_place(uint64_t cookie, uint64_t place, Frame& frame) {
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

[[gnu::always_inline]] inline void read_frame(const dcprof_frame& raw, Frame& frame) {
    frame.address = raw.address;
    read_place(raw.cookie, raw.place, frame);
}

bool are_same(const dcprof_frame* a, const dcprof_frame* b, size_t count) {
    return std::memcmp(a, b, count * sizeof(dcprof_frame)) == 0;
}

/// In all that follows the time and the period.
bool have_same_header(const dcprof_sample& a, const dcprof_sample& b) {
#pragma GCC unroll 16
    for (size_t at = offsetof(dcprof_sample, cpu); at < sizeof a; at += sizeof(uint64_t)) {
        if (load<uint64_t>(reinterpret_cast<const std::byte*>(&a) + at) !=
            load<uint64_t>(reinterpret_cast<const std::byte*>(&b) + at)) {
            return false;
        }
    }
    return true;
}

const uint64_t* kernel_chain_of(const dcprof_sample& sample) {
    return reinterpret_cast<const uint64_t*>(reinterpret_cast<const std::byte*>(&sample) +
                                             sample.frames_at);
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
        return StackEnd::trimmed;  // These count only if the copy to go on from was left out.
    case DCPROF_END_NO_RULE:
        return StackEnd::no_unwind_info;
    case DCPROF_END_SWITCHED:  // The walk came too late.
    case DCPROF_END_TIME:
        return StackEnd::time_limit;
    default:
        return StackEnd::other;
    }
}

}  // namespace

void DeviceSampleReader::read_frames(std::span<const dcprof_frame> raw, Last& last) {
    size_t comparable = std::min(raw.size(), last.record.user_frames.size());
    if (last.raw.size() < raw.size()) [[unlikely]] {
        last.raw.assign(2 * raw.size(), {});
        last.frames.assign(2 * raw.size(), {});
        comparable = 0;
    }
    const size_t first = last.raw.size() - raw.size();
    dcprof_frame* raw_leaf = last.raw.data() + first;
    Frame* leaf = last.frames.data() + first;

    size_t fresh = raw.size();
    while (fresh > raw.size() - comparable && are_same(raw_leaf + fresh - 1, &raw[fresh - 1], 1)) {
        --fresh;
    }
    for (size_t i = 0; i < fresh; ++i) {
        read_frame(raw_leaf[i] = raw[i], leaf[i]);
    }
    last.record.user_frames = {leaf, raw.size()};
    last.record.kinship.shared = raw.size() - fresh;
}

const SampleRecord& DeviceSampleReader::read(const dcprof_sample& sample) {
    Last& last = last_[sample.cpu % last_.size()];
    SampleRecord& record = last.record;
    record.time = sample.time;
    record.period = sample.period;
    record.kinship.earlier = std::exchange(record.kinship.number, ++count_);

    const dcprof_task& task = last.task;
    if (std::memcmp(&sample.task, &task, sizeof task) != 0 || last.thread.number == 0) {
        last.task = sample.task;
        last.thread = {.name = {task.comm, ::strnlen(task.comm, sizeof task.comm)},
                       .executable = FileKey{task.exe},
                       .generation = task.generation,
                       .namespace_pid = task.ns_pid,
                       .number = count_};
    }
    const uint64_t* kernel = kernel_chain_of(sample);
    const auto* user = reinterpret_cast<const dcprof_frame*>(kernel + sample.nr_kernel);
    read_frames({user, sample.nr_user}, last);

    record.cgroup_id = task.cgroup;
    record.event = sample.event;
    record.cpu = sample.cpu;
    record.pid = task.pid;
    record.tid = task.tid;
    record.mode = (sample.flags & DCPROF_SAMPLE_KERNEL) != 0 ? CpuMode::kernel : CpuMode::user;
    record.end = to_stack_end(sample.end, call_graph_ == DCPROF_CALL_GRAPH_FP ||
                                              (sample.flags & DCPROF_SAMPLE_32BIT) != 0);
    record.kernel_chain = {kernel, sample.nr_kernel};
    record.thread = &last.thread;
    record.user_state = nullptr;
    if ((sample.flags & DCPROF_SAMPLE_STACK) != 0 && sample.nr_user > 0) {
        read_stack(*reinterpret_cast<const dcprof_stack*>(user + sample.nr_user), record);
    }
    return record;
}

std::span<const Sibling> DeviceSampleReader::siblings_after(const dcprof_sample& sample,
                                                            const std::byte* end) {
    if (sample.nr_kernel != 0 || sample.nr_user == 0 || (sample.flags & DCPROF_SAMPLE_STACK) != 0) {
        return {};
    }
    constexpr uint64_t kKindAndReturn = DCPROF_PLACE(0xff, DCPROF_FRAME_RETURN, 0);
    const dcprof_sample header = sample;
    const auto* own = reinterpret_cast<const dcprof_frame*>(kernel_chain_of(sample));
    const std::byte* at = reinterpret_cast<const std::byte*>(&sample) + header.record.size;
    const size_t most = std::min<size_t>((end - at) / header.record.size, siblings_.size());
    size_t count = 0;
    for (; count < most; ++count, at += header.record.size) {
        const auto& next = *reinterpret_cast<const dcprof_sample*>(at);
        const auto* frames = reinterpret_cast<const dcprof_frame*>(at + header.frames_at);
        if (std::memcmp(at, &header.record, sizeof header.record) != 0 ||
            !have_same_header(next, header) ||
            (frames->place & kKindAndReturn) != DCPROF_PLACE(DCPROF_FRAME_FILE, 0, 0) ||
            (header.nr_user > 1 && !are_same(frames + 1, own + 1, header.nr_user - 1))) {
            break;
        }
        siblings_[count] = {next.time, next.period, frames->address, FileKey{frames->cookie},
                            DCPROF_PLACE_OFFSET(frames->place)};
    }
    return std::span(siblings_).first(count);
}

void DeviceSampleReader::read_stack(const dcprof_stack& stack, SampleRecord& record) {
    const std::byte* bytes = reinterpret_cast<const std::byte*>(&stack) + stack.size;
    state_.architecture = kNativeArchitecture;
    state_.pc = record.user_frames.back().address;
    state_.pc_is_return_address = record.user_frames.back().is_return_address;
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
    record.user_state = &state_;
    record.mappings = mappings_;
}

}  // namespace dcprof::source
