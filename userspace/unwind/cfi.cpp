// SPDX-License-Identifier: GPL-2.0-or-later
// Recognises the expressions into which libdw turns the plain kinds of CFI rule.
#include "unwind/cfi.h"

#include <dwarf.h>

namespace dcprof::unwind {

RegisterRule::RegisterRule(Dwarf_Frame* frame, unsigned reg) {
    if (dwarf_frame_register(frame, static_cast<int>(reg), storage_.data(), &ops_, &count_) != 0) {
        // A rule that cannot be decoded is not "unchanged": make it one that nothing evaluates.
        storage_[0] = Dwarf_Op{DW_OP_hi_user, 0, 0, 0};
        ops_ = storage_.data();
        count_ = 1;
    }
}

bool RegisterRule::is_cfa() const {
    return count_ == 2 && ops_[0].atom == DW_OP_call_frame_cfa && ops_[1].atom == DW_OP_stack_value;
}

std::optional<int64_t> RegisterRule::offset_from_cfa() const {
    if (count_ == 1 && ops_[0].atom == DW_OP_call_frame_cfa) {
        return 0;
    }
    if (count_ == 2 && ops_[0].atom == DW_OP_call_frame_cfa && ops_[1].atom == DW_OP_plus_uconst) {
        return static_cast<int64_t>(ops_[1].number);
    }
    return std::nullopt;
}

std::optional<int64_t> RegisterRule::offset_from_register(unsigned base) const {
    if (count_ != 2 || ops_[0].atom != DW_OP_call_frame_cfa) {
        return std::nullopt;
    }
    const auto place = as_register_offset(ops_[1]);
    return place && place->reg == base ? std::optional(place->offset) : std::nullopt;
}

std::optional<unsigned> RegisterRule::holder() const {
    if (count_ == 1 && ops_[0].atom == DW_OP_regx && ops_[0].number <= UINT16_MAX) {
        return static_cast<unsigned>(ops_[0].number);
    }
    return std::nullopt;
}

std::optional<FrameRules> FrameRules::at(Dwarf_CFI* cfi, uint64_t address) {
    Dwarf_Frame* frame = nullptr;
    if (cfi == nullptr || dwarf_cfi_addrframe(cfi, address, &frame) != 0) {
        return std::nullopt;
    }
    FrameRules rules;
    rules.frame_.reset(frame);
    const int reg = dwarf_frame_info(frame, &rules.start_, &rules.end_, &rules.signal_);
    if (reg < 0 || rules.end_ <= address || rules.start_ > address) {
        return std::nullopt;
    }
    rules.return_register_ = static_cast<unsigned>(reg);
    return rules;
}

DwarfExpression FrameRules::cfa() const {
    Dwarf_Op* ops = nullptr;
    size_t count = 0;
    if (dwarf_frame_cfa(frame_.get(), &ops, &count) != 0) {
        return {};
    }
    return {ops, count};
}

std::optional<RegisterOffset> as_register_offset(const Dwarf_Op& op) {
    if (op.atom >= DW_OP_breg0 && op.atom <= DW_OP_breg31) {
        return RegisterOffset{static_cast<unsigned>(op.atom - DW_OP_breg0),
                              static_cast<int64_t>(op.number)};
    }
    if (op.atom == DW_OP_bregx && op.number <= UINT16_MAX) {
        return RegisterOffset{static_cast<unsigned>(op.number), static_cast<int64_t>(op.number2)};
    }
    return std::nullopt;
}

}  // namespace dcprof::unwind
