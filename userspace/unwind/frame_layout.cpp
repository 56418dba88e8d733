// SPDX-License-Identifier: GPL-2.0-or-later
// Follows the few registers that point into a frame, and the two that rows can restore.
#include "unwind/frame_layout.h"

#include <bit>

#include "unwind/registers.h"

namespace dcprof::unwind {
namespace {

constexpr int64_t kLargestFrame = 1 << 28;

uint8_t second_kept_register(dcprof_unwind_arch arch) {
    return arch == DCPROF_UNWIND_ARM64 ? DCPROF_UNWIND_ARM64_LR : DCPROF_UNWIND_X86_64_BX;
}

}  // namespace

FrameLayout::FrameLayout(dcprof_unwind_arch arch)
    : arch_(arch), sp_(arch == DCPROF_UNWIND_ARM64 ? 0 : -8) {}

int32_t FrameLayout::value_of(const Instruction::Operands& operands) const {
    const int32_t base = operands.reg == Instruction::kNone                 ? kUnknown
                         : operands.base == dcprof_unwind_sp_number(arch()) ? sp_
                         : operands.base == dcprof_unwind_fp_number(arch()) ? fp_
                         : operands.base == other_register_                 ? other_
                                                                            : kUnknown;
    const int64_t sum = int64_t{base} + operands.offset;
    return base != kUnknown && std::abs(sum) < kLargestFrame ? static_cast<int32_t>(sum) : kUnknown;
}

FrameLayout::Kept* FrameLayout::kept(uint8_t reg) {
    return reg == dcprof_unwind_fp_number(arch()) ? kept_.data()
           : reg == second_kept_register(arch())  ? &kept_[1]
                                                  : nullptr;
}

void FrameLayout::set(uint8_t reg, int32_t value) {
    if (reg == dcprof_unwind_sp_number(arch())) {
        sp_ = value;
    } else if (reg == dcprof_unwind_fp_number(arch())) {
        fp_ = value;
    } else if (reg == other_register_ || (value != kUnknown && sp_ != kUnknown)) {
        other_register_ = value != kUnknown ? reg : Instruction::kNone;
        other_ = value;
    }
}

void FrameLayout::forget(uint32_t registers) {
    for (; registers != 0; registers &= registers - 1) {
        const auto reg = static_cast<uint8_t>(std::countr_zero(registers));
        set(reg, kUnknown);
        if (Kept* changed = kept(reg)) {
            changed->is_intact = false;
        }
    }
}

void FrameLayout::apply(const Instruction& instruction) {
    const FrameLayout before = *this;
    for (const Instruction::Operands& store : instruction.stores) {
        if (Kept* saved = kept(store.reg);
            saved != nullptr && saved->is_intact && saved->slot == kUnknown) {
            saved->slot = before.value_of(store);
        }
    }
    forget(instruction.written);
    if (instruction.flow == Instruction::Flow::call) {
        forget(arch() == DCPROF_UNWIND_ARM64 ? 1U << DCPROF_UNWIND_ARM64_LR : 0);
        if (other_ != kUnknown && dcprof_unwind_is_scratch(arch(), other_register_)) {
            set(other_register_, kUnknown);
        }
    }
    if (const int32_t sum = before.value_of(instruction.sum); sum != kUnknown) {
        set(instruction.sum.reg, sum);
    }
    for (const Instruction::Operands& load : instruction.loads) {
        if (Kept* saved = kept(load.reg); saved != nullptr && saved->slot != kUnknown) {
            saved->is_intact = before.value_of(load) == saved->slot;
        }
    }
    // A slot is free again once sp has passed it. One that was below sp all along is not.
    for (Kept& saved : kept_) {
        if (sp_ != kUnknown && saved.slot < sp_ && (saved.slot >= before.sp_ || saved.is_intact) &&
            sp_ > before.sp_) {
            saved.slot = kUnknown;
        }
    }
}

bool FrameLayout::agrees_with(const FrameLayout& other) const {
    for (size_t i = 0; i < kept_.size(); i++) {
        const Kept ours = kept_[i];
        const Kept theirs = other.kept_[i];
        if (ours.slot != theirs.slot && ours.slot != kUnknown && theirs.slot != kUnknown) {
            return false;
        }
    }
    return sp_ == other.sp_ || sp_ == kUnknown || other.sp_ == kUnknown ||
           (has_frame_record() && fp_ == other.fp_) ||
           (other_ != kUnknown && other_register_ == other.other_register_ &&
            other_ == other.other_);
}

void FrameLayout::meet(const FrameLayout& other) {
    sp_ = sp_ == other.sp_ ? sp_ : kUnknown;
    fp_ = fp_ == other.fp_ ? fp_ : kUnknown;
    if (other_register_ != other.other_register_ || other_ != other.other_) {
        other_register_ = Instruction::kNone;
        other_ = kUnknown;
    }
    for (size_t i = 0; i < kept_.size(); i++) {
        kept_[i] = {kept_[i].slot == other.kept_[i].slot ? kept_[i].slot : kUnknown,
                    kept_[i].is_intact && other.kept_[i].is_intact};
    }
}

std::optional<int32_t> FrameLayout::depth() const {
    return sp_ != kUnknown ? std::optional(-sp_) : std::nullopt;
}

// The frame pointer goes first, since it holds even if a callee takes its arguments off the stack.
Row FrameLayout::row() const {
    const bool is_arm64 = arch() == DCPROF_UNWIND_ARM64;
    const bool by_fp = has_frame_record() || (sp_ == kUnknown && fp_ != kUnknown);
    const int32_t base = by_fp ? fp_ : sp_ != kUnknown ? sp_ : other_;
    const bool has_link = is_arm64 && kept_[1].is_intact;
    const int32_t anchor = !is_arm64 ? -8 : has_link ? 0 : kept_[1].slot;
    if (base == kUnknown || anchor == kUnknown) {
        return row_with_rule(DCPROF_RULE_UNKNOWN);
    }
    const auto slot_of = [&](const Kept& saved) {
        const int64_t words = (int64_t{saved.slot} - anchor) / 8;
        const bool fits =
            words != 0 && std::abs(words) <= INT8_MAX && saved.slot == anchor + 8 * words;
        return static_cast<__s8>(saved.is_intact ? 0 : fits ? words : DCPROF_SLOT_LOST);
    };
    return {.cfa_offset = -base,
            .ra_offset = has_link ? DCPROF_UNWIND_ARM64_LR : anchor,
            .rule = has_link ? __u8{DCPROF_RULE_DERIVED_LINK} : __u8{DCPROF_RULE_DERIVED},
            .reg = static_cast<__u8>(by_fp             ? dcprof_unwind_fp_number(arch())
                                     : sp_ != kUnknown ? dcprof_unwind_sp_number(arch())
                                                       : other_register_),
            .fp_slot = slot_of(kept_[0]),
            .bx_slot = is_arm64 ? __s8{0} : slot_of(kept_[1])};
}

}  // namespace dcprof::unwind
