// SPDX-License-Identifier: GPL-2.0-or-later
// Where the parts of a frame are, before one instruction of a function, as its code implies.
#pragma once

#include <array>
#include <optional>

#include "binary/instruction.h"
#include "unwind/run.h"

namespace dcprof::unwind {

using binary::decode;
using binary::Instruction;

/// Places and values are distances from the CFA.
class FrameLayout {
public:
    /// At a function's first instruction.
    explicit FrameLayout(dcprof_unwind_arch arch);

    /// Makes it the layout after the instruction.
    void apply(const Instruction& instruction);
    /// Whether both can hold at one instruction: no register is saved in two places, and some
    /// register tells the CFA alike in both, or nothing tells it in one.
    bool agrees_with(const FrameLayout& other) const;
    /// Keeps only what holds in both.
    void meet(const FrameLayout& other);

    /// How far sp is below the CFA.
    std::optional<int32_t> depth() const;
    bool has_depth_of_entry() const { return sp_ == FrameLayout(arch()).sp_; }
    /// Whether more was taken off the stack than the function has put there.
    bool is_overdrawn() const { return sp_ != kUnknown && sp_ > FrameLayout(arch()).sp_; }
    bool has_saved_fp() const { return kept_[0].slot != kUnknown; }
    /// Whether it has a frame pointer, and a record of its caller there.
    bool has_frame_record() const { return fp_ != kUnknown && fp_ == kept_[0].slot; }

    Row row() const;

    bool operator==(const FrameLayout&) const = default;

private:
    static constexpr int32_t kUnknown = INT32_MIN;

    /// A register whose first value the caller needs.
    struct Kept {
        int32_t slot = kUnknown;
        bool is_intact = true;

        bool operator==(const Kept&) const = default;
    };

    dcprof_unwind_arch arch() const { return static_cast<dcprof_unwind_arch>(arch_); }
    int32_t value_of(const Instruction::Operands& operands) const;
    Kept* kept(uint8_t reg);
    void set(uint8_t reg, int32_t value);
    void forget(uint32_t registers);

    uint8_t arch_;
    /// One more register that points into the frame, as one does while sp is realigned.
    uint8_t other_register_ = Instruction::kNone;
    int32_t other_ = kUnknown;
    int32_t sp_;
    int32_t fp_ = kUnknown;
    std::array<Kept, 2> kept_;  ///< The frame pointer, and rbx or the link register.
};

}  // namespace dcprof::unwind
