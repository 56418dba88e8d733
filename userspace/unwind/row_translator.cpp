// SPDX-License-Identifier: GPL-2.0-or-later
// Matches DWARF rules against the few shapes that a row can hold.
#include "unwind/row_translator.h"

#include <dwarf.h>

#include <algorithm>
#include <utility>

#include "unwind/arm64_glibc.h"
#include "unwind/registers.h"
#include "unwind/table.h"

namespace dcprof::unwind {
namespace {

constexpr int64_t kWord = 8;

// sp + N + ((pc & 15) >= K) * 8, which linkers write for lazily bound PLT stubs. Returns K.
std::optional<unsigned> plt_threshold(DwarfExpression cfa) {
    constexpr size_t kThreshold = 4;
    constexpr std::array<uint8_t, 9> kShape = {DW_OP_breg7, DW_OP_breg16, DW_OP_lit15,
                                               DW_OP_and,   DW_OP_lit0,   DW_OP_ge,
                                               DW_OP_lit3,  DW_OP_shl,    DW_OP_plus};
    if (cfa.size() != kShape.size() || cfa[1].number != 0) {
        return std::nullopt;
    }
    for (size_t i = 0; i < kShape.size(); i++) {
        if (i != kThreshold && cfa[i].atom != kShape[i]) {
            return std::nullopt;
        }
    }
    const uint8_t literal = cfa[kThreshold].atom;
    if (literal < DW_OP_lit0 || literal > DW_OP_lit15) {
        return std::nullopt;
    }
    return literal - DW_OP_lit0;
}

bool set_cfa(dcprof_unwind_arch arch, DwarfExpression cfa, Row& row) {
    const auto base = cfa.empty() ? std::nullopt : as_register_offset(cfa[0]);
    if (!base || base->reg >= register_count(arch) || !std::in_range<int32_t>(base->offset)) {
        return false;
    }
    row.reg = static_cast<uint8_t>(base->reg);
    row.cfa_offset = static_cast<int32_t>(base->offset);

    if (cfa.size() == 1) {
        row.rule = DCPROF_RULE_REGISTER;
    } else if (cfa.size() == 2 && cfa[1].atom == DW_OP_deref) {
        row.rule = DCPROF_RULE_REALIGNED;
    } else if (cfa.size() == 3 && cfa[1].atom == DW_OP_deref && cfa[2].atom == DW_OP_plus_uconst &&
               cfa[2].number == kWord) {
        row.rule = DCPROF_RULE_INDIRECT;
    } else if (const auto threshold = plt_threshold(cfa)) {
        row.rule = DCPROF_RULE_PLT;
        row.reg = static_cast<uint8_t>(*threshold);
    } else {
        return false;
    }
    return true;
}

bool set_return_address(dcprof_unwind_arch arch, const FrameRules& rules, Row& row) {
    const RegisterRule rule = rules.rule(rules.return_register());
    if (const auto offset = rule.offset_from_cfa()) {
        row.ra_offset = static_cast<int32_t>(*offset);
        return std::in_range<int32_t>(*offset);
    }
    const auto holder = rule.expression().empty() ? rules.return_register() : rule.holder();
    if (!holder || *holder >= register_count(arch) || row.rule != DCPROF_RULE_REGISTER) {
        return false;
    }
    row.rule = DCPROF_RULE_LINK;
    row.ra_offset = static_cast<int32_t>(*holder);
    return true;
}

bool set_slot(unsigned fp, const RegisterRule& rule, const Row& row, __s8& slot) {
    if (rule.expression().empty()) {
        return true;
    }
    const bool realigned = row.rule == DCPROF_RULE_REALIGNED || row.rule == DCPROF_RULE_REALIGNING;
    const auto offset = realigned ? rule.offset_from_register(fp) : rule.offset_from_cfa();
    if (!offset || !std::in_range<int32_t>(*offset)) {
        return false;
    }
    const int64_t anchor = realigned ? kWord : row.rule == DCPROF_RULE_LINK ? 0 : row.ra_offset;
    const int64_t distance = *offset - anchor;
    slot = static_cast<__s8>(distance / kWord);
    return distance != 0 && distance == slot * kWord;
}

// Whether an x86-64 row puts this slot below the stack pointer.
bool below_sp(const Row& row, int slot) {
    return slot != 0 && row.rule == DCPROF_RULE_SP &&
           int64_t{row.cfa_offset} + row.ra_offset + slot * kWord < 0;
}

}  // namespace

Row RowTranslator::literal_row(const FrameRules& rules) const {
    constexpr Row kInexpressible = row_with_rule(DCPROF_RULE_INEXPRESSIBLE);
    const unsigned sp = dcprof_unwind_sp_number(arch_);
    const unsigned fp = dcprof_unwind_fp_number(arch_);
    const bool x86 = arch_ == DCPROF_UNWIND_X86_64;
    Row row{};

    if (rules.rule(rules.return_register()).undefined()) {
        return row_with_rule(DCPROF_RULE_OUTERMOST);
    }
    if (!set_cfa(arch_, rules.cfa(), row)) {
        return kInexpressible;
    }
    if (rules.is_signal_frame()) {
        // Runtimes mark their own trampolines too. The kernel's frame has sp at this offset.
        constexpr int32_t kSavedSp = 160;
        const bool kernels =
            row.rule == DCPROF_RULE_REALIGNED && row.reg == sp && row.cfa_offset == kSavedSp;
        return kernels ? row_with_rule(DCPROF_RULE_SIGNAL) : kInexpressible;
    }
    // longjmp and its kin give the caller another stack pointer than the CFA.
    if (rules.moves_sp(sp)) {
        return kInexpressible;
    }
    if (!set_return_address(arch_, rules, row)) {
        return kInexpressible;
    }

    const RegisterRule fp_rule = rules.rule(fp);
    if (row.rule == DCPROF_RULE_REGISTER && fp_rule.offset_from_register(fp)) {
        row.rule = DCPROF_RULE_REALIGNING;
    }
    if (!set_slot(fp, fp_rule, row, row.fp_slot) ||
        (x86 && !set_slot(fp, rules.rule(DCPROF_UNWIND_X86_64_BX), row, row.bx_slot))) {
        return kInexpressible;
    }

    if (!x86 && arm64_glibc::omits_plt_frame(rules)) {
        row = arm64_glibc::with_plt_frame(row);
    }
    if (row.rule == DCPROF_RULE_REGISTER && row.reg == sp) {
        row.rule = DCPROF_RULE_SP;
    } else if (row.rule == DCPROF_RULE_REGISTER && row.reg == fp) {
        row.rule = DCPROF_RULE_FP;
    }
    return dcprof_unwind_row_valid(arch_, &row) ? row : kInexpressible;
}

// x86-64 compilers do not say that a pop restores its register, so in an epilogue the rule still
// names a slot below sp, which a stack copy lacks. The register itself has the value, and the
// row should say so. But assembly may also keep a register below sp on purpose, in the red zone.
// The difference is in the history: a slot that was popped was once inside the frame.
bool RowTranslator::was_popped(uint64_t start, const Row& row, Slot slot) const {
    constexpr int kMaxRunsBack = 64;
    for (int run = 0; run < kMaxRunsBack; run++) {
        const auto earlier = FrameRules::at(cfi_, start - 1);
        if (!earlier) {
            return false;
        }
        const Row before = literal_row(*earlier);
        if (before.*slot != row.*slot) {
            return false;
        }
        if (!below_sp(before, before.*slot)) {
            return true;
        }
        start = earlier->start();
    }
    return false;
}

Row RowTranslator::translate(const Row& literal, uint64_t start, uint64_t end) {
    Row row = literal;
    for (const Slot slot : {&Row::fp_slot, &Row::bx_slot}) {
        if (arch_ != DCPROF_UNWIND_X86_64 || !below_sp(literal, literal.*slot)) {
            continue;
        }
        const bool popped = follows_last(start) && last_literal_.*slot == literal.*slot
                                ? last_row_.*slot == 0 || !below_sp(last_literal_, literal.*slot)
                                : was_popped(start, literal, slot);
        if (popped) {
            row.*slot = 0;
        }
    }
    last_end_ = end;
    last_literal_ = literal;
    last_row_ = row;
    return row;
}

}  // namespace dcprof::unwind
