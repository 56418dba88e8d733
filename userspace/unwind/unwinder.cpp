// SPDX-License-Identifier: GPL-2.0-or-later
// The two walks. The fast one runs the stepper on rows, as the module does. If it meets a rule
// that rows cannot express, the slow one starts over, and follows every register through libdw.
#include "unwind/unwinder.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/units.h"
#include "unwind/row_cache.h"
#include "unwind/stack_depths.h"
#include "unwind/step.h"
#include "unwind/syscall.h"

namespace dcprof::unwind {
namespace {

/// The mapping that a walk is in. Most callers are in the same one as their callee.
struct Place {
    Mapping mapping;
    KnownRows* rows = nullptr;

    bool holds(uint64_t address) const {
        return address - mapping.start < mapping.end - mapping.start;
    }
    Offset offset_of(uint64_t address) const { return address - mapping.start + mapping.offset; }
};

}  // namespace
}  // namespace dcprof::unwind

/// What the stepper sees of the thread.
struct dcprof_unwind_thread {
    dcprof::unwind::Stack stack;
    const uint64_t* registers;
    uint32_t known;
    const dcprof::Mapping* mapping;
    dcprof::unwind::KnownRows* rows;
};

static inline bool dcprof_unwind_read(dcprof_unwind_thread* thread, __u64 address, __u64* value) {
    return thread->stack.read(address, *value);
}

static inline bool dcprof_unwind_read_code(dcprof_unwind_thread* thread, __u64 address,
                                           __u64* value) {
    if (thread->rows == nullptr) {
        return thread->stack.read(address, *value);
    }
    const dcprof::Bytes code = thread->rows->cfi().image().bytes(
        address - thread->mapping->start + thread->mapping->offset, sizeof *value);
    if (code.size() != sizeof *value) {
        return false;
    }
    *value = dcprof::load<__u64>(code.data());
    return true;
}

static inline bool dcprof_unwind_read_register(dcprof_unwind_thread* thread, unsigned reg,
                                               __u64* value) {
    *value = thread->registers[reg];
    return (thread->known >> reg & 1) != 0;
}

namespace dcprof::unwind {
namespace {

/// One walk of one stack. Its steps give nothing while it goes on, and then why it ended.
class Walk {
public:
    using End = std::optional<StackEnd>;

    Walk(RowCache& cache, const UserState& state, std::span<const Mapping> mappings,
         process::MemoryReader* live, std::vector<Frame>& frames, size_t max_frames)
        : cache_(cache),
          state_(state),
          mappings_(mappings),
          frames_(frames),
          first_(frames.size()),
          limit_(first_ + max_frames),
          thread_{{state.stack_address, state.stack, state.holes, live},
                  state.registers.data(),
                  state.known,
                  &place_.mapping,
                  nullptr} {}

    /// Gives nothing if it takes the slow walk.
    template <dcprof_unwind_arch arch>
    End by_rows() {
        dcprof_unwind_frame frame = start(arch, state_.pc, !state_.pc_is_return_address);
        for (;;) {
            if (const End end = keep(arch, frame)) {
                return end;
            }
            const Row* row = row_of(frame);
            if (row == nullptr) {
                return StackEnd::no_unwind_info;
            }
            dcprof_unwind_end end = dcprof_unwind_step(arch, &thread_, &frame, row);
            if (end == DCPROF_UNWIND_MORE) [[likely]] {
                continue;
            }
            if (arch == DCPROF_UNWIND_X86_64 && row->rule == DCPROF_RULE_FP &&
                frame.fp_at == DCPROF_UNWIND_LOST) {
                dcprof_unwind_frame caller = frame;  // So that `frame` can stay in registers.
                end = step_without_fp(caller, *row);
                frame = caller;
            }
            if (end != DCPROF_UNWIND_MORE) {
                return end == DCPROF_UNWIND_INEXPRESSIBLE ? End() : explain(end);
            }
        }
    }

    StackEnd by_dwarf() {
        const auto arch = stepper_arch(state_.architecture);
        frames_.resize(first_);
        Registers registers{state_.pc, !state_.pc_is_return_address, state_.known,
                            state_.registers};
        uint32_t guessed = 0;
        for (;;) {
            thread_.registers = registers.values.data();
            thread_.known = registers.known;
            dcprof_unwind_frame frame =
                start(arch.value_or(DCPROF_UNWIND_X86_64), registers.pc, registers.interrupted);
            frame.flags |= guessed;
            if (const End end = keep(arch.value_or(DCPROF_UNWIND_X86_64), frame)) {
                return *end;
            }

            std::optional<dcprof_unwind_end> end;
            if (place_.rows != nullptr && (guessed & DCPROF_FRAME_SP_INEXACT) == 0) {
                const Offset offset = place_.offset_of(dcprof_unwind_address(&frame));
                end = place_.rows->cfi().step_by_dwarf(offset, thread_.stack, registers);
                registers.pc &= arch == DCPROF_UNWIND_ARM64 ? frame.address_mask : UINT64_MAX;
                guessed = 0;
            }
            if (!end) {
                const Row* row = row_of(frame);
                if (!arch || row == nullptr) {
                    return StackEnd::no_unwind_info;
                }
                end = dcprof_unwind_step(*arch, &thread_, &frame, row);
                registers = registers_of(*arch, frame);
                guessed = frame.flags & ~DCPROF_FRAME_INTERRUPTED;
            }
            if (*end != DCPROF_UNWIND_MORE) {
                return explain(*end);
            }
        }
    }

private:
    dcprof_unwind_frame start(dcprof_unwind_arch arch, uint64_t pc, bool interrupted) const {
        const uint64_t sp = thread_.registers[dcprof_unwind_sp_number(arch)];
        const unsigned fp = dcprof_unwind_fp_number(arch);
        // Authentication codes lie above the highest bit that any address has.
        const uint64_t highest = std::max(sp, mappings_.empty() ? 0 : mappings_.back().end - 1);
        dcprof_unwind_frame frame;
        dcprof_unwind_start(&frame, pc, sp, thread_.registers[fp],
                            UINT64_MAX >> std::countl_zero(highest | 1));
        frame.flags = interrupted ? DCPROF_FRAME_INTERRUPTED : 0;
        frame.fp_at = (thread_.known >> fp & 1) != 0 ? 0 : DCPROF_UNWIND_LOST;
        return frame;
    }

    /// For a row that counts from a frame pointer that was not sampled, nor saved by any callee.
    [[gnu::noinline]] dcprof_unwind_end step_without_fp(dcprof_unwind_frame& frame,
                                                        const Row& row) {
        const std::optional<uint32_t> depth =
            stack_depth_at(place_.rows->cfi(), place_.offset_of(dcprof_unwind_address(&frame)));
        if (!depth || std::cmp_less(*depth, row.cfa_offset)) {
            return DCPROF_UNWIND_NO_RULE;
        }
        frame.fp = frame.sp + *depth - row.cfa_offset;
        frame.fp_at = 0;
        const dcprof_unwind_end end =
            dcprof_unwind_step(DCPROF_UNWIND_X86_64, &thread_, &frame, &row);
        frame.flags |= DCPROF_FRAME_GUESSED;  // A call must precede the return address.
        return end == DCPROF_UNWIND_OUTERMOST ? DCPROF_UNWIND_NO_RULE : end;
    }

    /// What is known after a step by a row.
    Registers registers_of(dcprof_unwind_arch arch, dcprof_unwind_frame frame) {
        const unsigned count =
            arch == DCPROF_UNWIND_ARM64 ? DCPROF_UNWIND_ARM64_REGS : DCPROF_UNWIND_X86_64_REGS;
        Registers registers{frame.pc, (frame.flags & DCPROF_FRAME_INTERRUPTED) != 0};
        for (unsigned reg = 0; reg < count; reg++) {
            __u64 value = 0;
            if (dcprof_unwind_register(arch, &thread_, &frame, reg, &value) == DCPROF_UNWIND_MORE) {
                registers.set(reg, value);
            }
        }
        registers.set(dcprof_unwind_sp_number(arch), frame.sp);
        return registers;
    }

    bool enter(uint64_t address) {
        const auto found = std::ranges::upper_bound(mappings_, address, {}, &Mapping::end);
        if (found == mappings_.end() || found->start > address) {
            return false;
        }
        place_ = {*found, cache_.rows_of(*found)};
        if (place_.rows == nullptr) [[unlikely]] {
            if (cache_.is_generated(*found)) {
                place_.mapping.kind = CodeKind::anonymous;
            }
        } else if (place_.rows->architecture() != state_.architecture) {
            place_.rows = nullptr;
        }
        thread_.rows = place_.rows;
        return true;
    }

    /// Finds the frame's mapping and, if the frame is credible, adds it to the stack.
    [[gnu::always_inline]] End keep(dcprof_unwind_arch arch, const dcprof_unwind_frame& frame) {
        const uint64_t address = dcprof_unwind_address(&frame);
        const bool is_return_address = address != frame.pc;
        const bool guessed = (frame.flags & DCPROF_FRAME_GUESSED) != 0;
        if (!place_.holds(address) && !enter(address)) [[unlikely]] {
            // The sampled address is a fact, wherever it lies.
            if (frames_.size() == first_) {
                add_frame(frames_, nullptr, frame.pc, is_return_address);
            }
            return guessed ? StackEnd::no_unwind_info : StackEnd::unknown_code;
        }
        if (guessed && place_.mapping.kind != CodeKind::anonymous &&
            !dcprof_unwind_confirm(arch, &thread_, &frame)) [[unlikely]] {
            return StackEnd::no_unwind_info;
        }
        if (frames_.size() == limit_) [[unlikely]] {
            return StackEnd::depth_limit;
        }
        add_frame(frames_, &place_.mapping, frame.pc, is_return_address);
        return std::nullopt;
    }

    /// Null where a file cannot be had. It probably has CFI, and so no frame pointers.
    [[gnu::always_inline]] const Row* row_of(const dcprof_unwind_frame& frame) const {
        if (place_.rows == nullptr) [[unlikely]] {
            return place_.mapping.kind == CodeKind::anonymous ? dcprof_unwind_no_row() : nullptr;
        }
        return &place_.rows->at(place_.offset_of(dcprof_unwind_address(&frame)));
    }

    StackEnd explain(dcprof_unwind_end end) const {
        switch (end) {
        case DCPROF_UNWIND_OUTERMOST:
            return StackEnd::entry_point;
        case DCPROF_UNWIND_UNREADABLE:
            if (thread_.stack.live != nullptr || (state_.stack.empty() && !state_.trimmed)) {
                return StackEnd::unreadable_stack;
            }
            return state_.trimmed ? StackEnd::trimmed : StackEnd::window_end;
        case DCPROF_UNWIND_BAD_FRAME:
            return StackEnd::bad_frame;
        default:
            return StackEnd::no_unwind_info;
        }
    }

    RowCache& cache_;
    const UserState& state_;
    std::span<const Mapping> mappings_;
    std::vector<Frame>& frames_;
    size_t first_;
    size_t limit_;
    Place place_;
    dcprof_unwind_thread thread_;
};

}  // namespace

struct Unwinder::State {
    RowCache cache;
    size_t max_frames;
};

Unwinder::Unwinder(CfiCache& cache, ImageFinder find_image, size_t max_frames,
                   GeneratedTest is_generated)
    : state_(std::make_unique<State>(
          State{RowCache(cache, std::move(find_image), std::move(is_generated)), max_frames})) {}

Unwinder::~Unwinder() = default;

StackEnd Unwinder::unwind(const UserState& state, std::span<const Mapping> mappings,
                          std::vector<Frame>& frames, process::MemoryReader* live) {
    // A copy is cold, and each step would wait for a load that the one before has asked for.
    constexpr size_t kMostPrefetched = 4096;
    for (size_t at = 0; at < std::min(state.stack.size(), kMostPrefetched); at += kCacheLine) {
        __builtin_prefetch(state.stack.data() + at);
    }
    Walk walk(state_->cache, state, mappings, live, frames, state_->max_frames);
    Walk::End end;
    if (state.architecture == Architecture::x86_64) {
        end = walk.by_rows<DCPROF_UNWIND_X86_64>();
    } else if (state.architecture == Architecture::arm64) {
        end = walk.by_rows<DCPROF_UNWIND_ARM64>();
    }
    return end ? *end : walk.by_dwarf();
}

void Unwinder::forget(FileKey file) {
    state_->cache.forget(file);
}

bool follows_no_call(const binary::Image& image, Offset offset) {
    const auto arch = stepper_arch(image.info().architecture);
    ByteReader code(image.bytes(offset - sizeof(uint64_t), sizeof(uint64_t)));
    const auto before = code.read<uint64_t>();
    if (!arch || code.failed()) {
        return false;
    }
    return !(arch == DCPROF_UNWIND_ARM64 ? dcprof_unwind_arm64_is_call(before >> 32)
                                         : dcprof_unwind_x86_64_ends_in_call(before));
}

unsigned back_to_system_call(const binary::Image& image, Offset offset) {
    const Architecture architecture = image.info().architecture;
    const auto arch =
        architecture == Architecture::i386 ? DCPROF_UNWIND_X86_64 : stepper_arch(architecture);
    ByteReader code(image.bytes(offset - sizeof(uint64_t), 2 * sizeof(uint64_t)));
    const auto before = code.read<uint64_t>();
    return arch ? dcprof_unwind_back_to_syscall(*arch, before, code.read<uint64_t>()) : 0;
}

}  // namespace dcprof::unwind
