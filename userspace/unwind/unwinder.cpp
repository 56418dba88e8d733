// SPDX-License-Identifier: GPL-2.0-or-later
// The tool's side of the walk in include/unwind. It steps by rows, as the module does. If it meets
// a rule that rows cannot express, it starts over and follows every register through libdw.
#include "unwind/unwinder.h"

#include <algorithm>
#include <utility>

#include "base/units.h"
#include "runtime/runtime.h"
#include "unwind/syscall.h"
#include "unwind/walk.h"
#include "unwind/walk_state.h"

namespace dcprof::unwind {
namespace {

/// For a row that counts from a frame pointer that was not sampled, nor saved by any callee.
[[gnu::noinline]] StackEnd step_without_fp(dcprof_unwind_thread& walk, dcprof_unwind_frame& frame,
                                           const Row& row) {
    const std::optional<int32_t> depth =
        walk.rows->stack_depth_at(walk.offset_of(dcprof_unwind_address(&frame)));
    if (!depth || *depth < row.cfa_offset) {
        return DCPROF_END_NO_RULE;
    }
    frame.fp = frame.sp + *depth - row.cfa_offset;
    frame.fp_at = 0;
    const StackEnd end = dcprof_unwind_step(DCPROF_UNWIND_X86_64, &walk, &frame, &row);
    frame.flags |= DCPROF_FRAME_GUESSED;  // A call must precede the return address.
    return end;
}

[[gnu::noinline]] const Row* generated_row(Walk& walk, uint64_t address) {
    walk.generated =
        (walk.other != nullptr ? walk.other->row_at(address) : std::nullopt).value_or(Row{});
    return &walk.generated;
}

/// A runtime puts its own frames in place of the last one. It knows no register but sp and fp.
[[gnu::noinline]] std::optional<StackEnd> step_by_runtime(dcprof_unwind_thread& walk,
                                                          dcprof_unwind_frame& frame) {
    const bool is_interrupted = (frame.flags & DCPROF_FRAME_INTERRUPTED) != 0;
    const bool is_innermost = is_interrupted && frame.pc == walk.state.pc && frame.context == 0;
    runtime::Cursor cursor{
        .stack = walk.stack,
        .pc = frame.pc,
        .sp = frame.sp,
        .fp = dcprof_unwind_load_fp(&walk, &frame) ? std::optional(frame.fp) : std::nullopt,
        .is_interrupted = is_interrupted,
        .registers = is_innermost ? &walk.state : nullptr,
        .frame = walk.frames.back(),
        .is_embedded = walk.rows != nullptr,
        .mappings = walk.mappings};
    walk.frames.pop_back();
    const std::optional<StackEnd> end = walk.other->step(cursor, walk.frames);
    if (!end) {
        walk.frames.push_back(cursor.frame);
        return end;
    }
    frame.pc = cursor.pc;
    frame.sp = cursor.sp;
    frame.fp = cursor.fp.value_or(0);
    frame.fp_at = cursor.fp ? 0 : DCPROF_UNWIND_LOST;
    frame.bx_at = DCPROF_UNWIND_LOST;
    frame.flags = DCPROF_FRAME_GUESSED;  // In a file, a call must precede the return address.
    return end;
}

[[gnu::always_inline]] inline StackEnd step_by_row(dcprof_unwind_arch arch,
                                                   dcprof_unwind_thread& walk,
                                                   dcprof_unwind_frame& frame) {
    // A file that cannot be had probably has CFI, and so no frame pointers.
    if (walk.rows == nullptr && walk.mapping.kind != CodeKind::anonymous) [[unlikely]] {
        return walk.mapping.kind == CodeKind::unknown ? DCPROF_END_UNRESOLVED : DCPROF_END_NO_RULE;
    }
    if (walk.is_for_runtime(dcprof_unwind_address(&frame))) [[unlikely]] {
        dcprof_unwind_frame caller = frame;  // So that `frame` can stay in registers.
        if (const std::optional<StackEnd> end = step_by_runtime(walk, caller)) {
            frame = caller;
            return *end;
        }
    }
    const Row* row = walk.rows != nullptr
                         ? &walk.rows->cached_row_at(walk.offset_of(dcprof_unwind_address(&frame)))
                         : generated_row(walk, dcprof_unwind_address(&frame));
    StackEnd end = dcprof_unwind_step(arch, &walk, &frame, row);
    if (end != DCPROF_UNWIND_MORE && arch == DCPROF_UNWIND_X86_64 && row->rule == DCPROF_RULE_FP &&
        frame.fp_at == DCPROF_UNWIND_LOST && walk.rows != nullptr) [[unlikely]] {
        dcprof_unwind_frame caller = frame;  // So that `frame` can stay in registers.
        end = step_without_fp(walk, caller, *row);
        frame = caller;
    }
    return end;
}

/// What is known after a step by a row.
Registers registers_of(dcprof_unwind_arch arch, dcprof_unwind_thread& walk,
                       dcprof_unwind_frame frame) {
    Registers registers{frame.pc, (frame.flags & DCPROF_FRAME_INTERRUPTED) != 0};
    for (unsigned reg = 0; reg < register_count(arch); reg++) {
        __u64 value = 0;
        if (dcprof_unwind_register(arch, &walk, &frame, reg, &value) == DCPROF_UNWIND_MORE) {
            registers.set(reg, value);
        }
    }
    registers.set(dcprof_unwind_sp_number(arch), frame.sp);
    return registers;
}

/// Gives the caller's frame, and sets `end`.
[[gnu::noinline]] dcprof_unwind_frame step_by_dwarf(dcprof_unwind_arch arch,
                                                    dcprof_unwind_thread& walk,
                                                    dcprof_unwind_frame frame, StackEnd& end) {
    Registers& registers = *walk.all_registers;
    std::optional<StackEnd> by_dwarf;
    if (walk.rows != nullptr && (frame.flags & DCPROF_FRAME_SP_INEXACT) == 0 &&
        !walk.is_for_runtime(dcprof_unwind_address(&frame))) {
        const Offset offset = walk.offset_of(dcprof_unwind_address(&frame));
        by_dwarf = walk.rows->step_by_dwarf(offset, walk.stack, registers);
        registers.pc &= arch == DCPROF_UNWIND_ARM64 ? frame.address_mask : UINT64_MAX;
    }
    uint32_t guessed = 0;
    if (by_dwarf) {
        end = *by_dwarf;
    } else if (stepper_arch(walk.state.architecture)) {
        end = step_by_row(arch, walk, frame);
        registers = registers_of(arch, walk, frame);
        guessed = frame.flags & ~DCPROF_FRAME_INTERRUPTED;
    } else {
        end = walk.mapping.kind == CodeKind::unknown ? DCPROF_END_UNRESOLVED : DCPROF_END_NO_RULE;
    }
    walk.known = registers.known;
    frame = walk.start(arch, registers.pc, registers.interrupted);
    frame.flags |= guessed;
    return frame;
}

}  // namespace
}  // namespace dcprof::unwind

[[gnu::always_inline]] static inline dcprof_end dcprof_unwind_enter(
    dcprof_unwind_thread* thread, const dcprof_unwind_frame* frame) {
    const uint64_t address = dcprof_unwind_address(frame);
    const dcprof::Mapping& mapping = thread->mapping;
    if (address - mapping.start < mapping.end - mapping.start || thread->enter(address))
        [[likely]] {
        return DCPROF_UNWIND_MORE;
    }
    return (frame->flags & DCPROF_FRAME_GUESSED) != 0 ? DCPROF_END_NO_RULE : DCPROF_END_UNRESOLVED;
}

static inline bool dcprof_unwind_is_generated(const dcprof_unwind_thread* thread) {
    return thread->mapping.kind == dcprof::CodeKind::anonymous;
}

[[gnu::always_inline]] static inline bool dcprof_unwind_keep(dcprof_unwind_thread* thread,
                                                             const dcprof_unwind_frame* frame) {
    if (thread->frames.size() >= thread->limit) [[unlikely]] {
        return false;
    }
    if (std::vector<uint64_t>* pointers = thread->stack_pointers) [[unlikely]] {
        // A runtime may have put several frames in place of the last one.
        pointers->resize(thread->frames.size(), pointers->empty() ? 0 : pointers->back());
        pointers->push_back(frame->sp);
    }
    const bool is_in_code = thread->mapping.kind != dcprof::CodeKind::unknown;
    thread->frames.push_back(dcprof::Frame::in(is_in_code ? &thread->mapping : nullptr, frame->pc,
                                               (frame->flags & DCPROF_FRAME_INTERRUPTED) == 0));
    return true;
}

[[gnu::always_inline]] static inline dcprof_end dcprof_unwind_next(dcprof_unwind_arch arch,
                                                                   dcprof_unwind_thread* thread,
                                                                   dcprof_unwind_frame* frame) {
    if (thread->all_registers == nullptr) [[likely]] {
        return dcprof::unwind::step_by_row(arch, *thread, *frame);
    }
    dcprof_end end = DCPROF_UNWIND_MORE;
    *frame = dcprof::unwind::step_by_dwarf(arch, *thread, *frame, end);
    return end;
}

namespace dcprof::unwind {
namespace {

template <dcprof_unwind_arch arch>
StackEnd walk_on(dcprof_unwind_thread& walk) {
    dcprof_unwind_frame frame = walk.start(arch, walk.state.pc, !walk.state.pc_is_return_address);
    const StackEnd end = dcprof_unwind_walk(arch, &walk, &frame);
    if (end != DCPROF_END_UNREADABLE || walk.state.chain.size() < 2 ||
        walk.all_registers != nullptr) {
        return end;
    }
    const dcprof_unwind_frame last = frame;  // So that `frame` can stay in registers.
    return follow_chain(walk, arch, last) ? DCPROF_END_OUTERMOST : end;
}

}  // namespace

[[gnu::noinline]] ImageCfi* Unwinder::load_cfi(const Mapping& mapping) {
    const std::shared_ptr<images::Image> image = find_image_(mapping);
    return (files_[mapping.file] = image ? cache_.get(image) : nullptr).get();
}

StackEnd Unwinder::unwind(const UserState& state, std::span<const Mapping> mappings,
                          std::vector<Frame>& frames, process::MemoryReader* live, OtherCode* other,
                          std::vector<uint64_t>* stack_pointers) {
    // A copy is cold, and each step would wait for a load that the one before has asked for.
    constexpr size_t kMostPrefetched = 4096;
    for (size_t at = 0; at < std::min(state.stack.size(), kMostPrefetched); at += kCacheLine) {
        __builtin_prefetch(state.stack.data() + at);
    }
    const size_t first = frames.size();
    const auto walk = [&](Registers* all) {
        dcprof_unwind_thread thread{{*this,
                                     state,
                                     mappings,
                                     frames,
                                     first + max_frames_,
                                     {state.stack_address, state.stack, state.holes, live},
                                     all != nullptr ? all->values.data() : state.registers.data(),
                                     state.known,
                                     all,
                                     other,
                                     stack_pointers}};
        return state.architecture == Architecture::arm64 ? walk_on<DCPROF_UNWIND_ARM64>(thread)
                                                         : walk_on<DCPROF_UNWIND_X86_64>(thread);
    };
    StackEnd end = stepper_arch(state.architecture) ? walk(nullptr) : DCPROF_END_COMPLEX_RULE;
    if (end == DCPROF_END_COMPLEX_RULE) {
        frames.resize(first);
        Registers all{state.pc, !state.pc_is_return_address, state.known, state.registers};
        end = walk(&all);
    }
    return end == DCPROF_END_UNREADABLE && live == nullptr ? state.beyond
           : end == DCPROF_END_COMPLEX_RULE                ? DCPROF_END_NO_RULE
                                                           : end;
}

bool follows_no_call(const images::Image& image, Offset offset) {
    const auto arch = stepper_arch(image.info().architecture);
    ByteReader code(image.bytes(offset - sizeof(uint64_t), sizeof(uint64_t)));
    const auto before = code.read<uint64_t>();
    if (!arch || code.failed()) {
        return false;
    }
    return !(arch == DCPROF_UNWIND_ARM64 ? dcprof_unwind_arm64_is_call(before >> 32)
                                         : dcprof_unwind_x86_64_ends_in_call(before));
}

unsigned back_to_system_call(const images::Image& image, Offset offset) {
    const Architecture architecture = image.info().architecture;
    const auto arch =
        architecture == Architecture::i386 ? DCPROF_UNWIND_X86_64 : stepper_arch(architecture);
    ByteReader code(image.bytes(offset - sizeof(uint64_t), 2 * sizeof(uint64_t)));
    const auto before = code.read<uint64_t>();
    return arch ? dcprof_unwind_back_to_syscall(*arch, before, code.read<uint64_t>()) : 0;
}

}  // namespace dcprof::unwind
