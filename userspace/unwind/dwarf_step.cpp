// SPDX-License-Identifier: GPL-2.0-or-later
// Evaluates the DWARF expressions of CFI. libdw decodes them, but keeps its evaluator private.
#include "unwind/dwarf_step.h"

#include <dwarf.h>

#include <utility>
#include <vector>

namespace dcprof::unwind {
namespace {

struct Abi {
    unsigned word_size;
    unsigned sp;
    unsigned pc;  ///< Also the number of general registers.
    uint32_t callee_saved;
};

std::optional<Abi> abi_of(Architecture architecture) {
    switch (architecture) {
    case Architecture::x86_64:
        return Abi{8, 7, 16, 0xf048};  // rbx, rbp, r12 to r15
    case Architecture::arm64:
        return Abi{8, 31, 32, 0x3ff80000};  // x19 to x29
    case Architecture::i386:
        return Abi{4, 4, 8, 0xe8};  // ebx, ebp, esi, edi
    default:
        return std::nullopt;
    }
}

std::optional<uint64_t> binary_operation(uint8_t atom, uint64_t a, uint64_t b) {
    const auto signed_a = static_cast<int64_t>(a);
    const auto signed_b = static_cast<int64_t>(b);
    // clang-format off
    switch (atom) {
    case DW_OP_plus: return a + b;
    case DW_OP_minus: return a - b;
    case DW_OP_mul: return a * b;
    case DW_OP_and: return a & b;
    case DW_OP_or: return a | b;
    case DW_OP_xor: return a ^ b;
    case DW_OP_shl: return b < 64 ? a << b : 0;
    case DW_OP_shr: return b < 64 ? a >> b : 0;
    case DW_OP_shra: return signed_a >> std::min<uint64_t>(b, 63);
    case DW_OP_eq: return a == b;
    case DW_OP_ne: return a != b;
    case DW_OP_lt: return signed_a < signed_b;
    case DW_OP_le: return signed_a <= signed_b;
    case DW_OP_gt: return signed_a > signed_b;
    case DW_OP_ge: return signed_a >= signed_b;
    default: return std::nullopt;
    }
    // clang-format on
}

/// Evaluates in the context of one frame. It has no branches, so it always ends.
class Evaluator {
public:
    Evaluator(const Abi& abi, const Stack& stack, const Registers& registers)
        : abi_(abi), stack_(stack), registers_(registers) {}

    void set_cfa(uint64_t cfa) { cfa_ = cfa; }
    /// Why the last evaluation gave nothing.
    dcprof_end failure() const { return failure_; }

    std::optional<uint64_t> evaluate(DwarfExpression expression) {
        failure_ = DCPROF_END_COMPLEX_RULE;
        values_.clear();
        for (const Dwarf_Op& op : expression) {
            if (!execute(op)) {
                return std::nullopt;
            }
        }
        if (values_.empty()) {
            return std::nullopt;
        }
        return abi_.word_size == 4 ? values_.back() & UINT32_MAX : values_.back();
    }

    /// The value that register `reg` has in the caller.
    std::optional<uint64_t> recover(unsigned reg, const RegisterRule& rule) {
        const DwarfExpression expression = rule.expression();
        const std::optional<uint64_t> result = evaluate(expression);
        if (!result || rule.holder() || expression.back().atom == DW_OP_stack_value) {
            return result;
        }
        // An epilogue has popped the register, and a stack copy lacks what lies below sp.
        const std::optional<uint64_t> saved = read(*result);
        const bool popped = reg != abi_.pc && *result < registers_.values[abi_.sp];
        return !saved && popped ? registers_.get(reg) : saved;
    }

private:
    std::optional<uint64_t> read(uint64_t address) {
        uint32_t narrow = 0;
        uint64_t wide = 0;
        if (abi_.word_size == 4 ? stack_.read(address, narrow) : stack_.read(address, wide)) {
            return wide | narrow;
        }
        failure_ = DCPROF_END_UNREADABLE;
        return std::nullopt;
    }

    bool push(std::optional<uint64_t> value) {
        values_.push_back(value.value_or(0));
        return value.has_value();
    }

    uint64_t pop() {
        const uint64_t value = values_.back();
        values_.pop_back();
        return value;
    }

    bool pick(uint64_t depth) {
        return depth < values_.size() && push(values_[values_.size() - 1 - depth]);
    }

    bool execute(const Dwarf_Op& op) {
        if (const auto place = as_register_offset(op)) {
            const auto base = place->reg == abi_.pc ? registers_.pc : registers_.get(place->reg);
            return base && push(*base + place->offset);
        }
        if (op.atom >= DW_OP_lit0 && op.atom <= DW_OP_lit31) {
            return push(op.atom - DW_OP_lit0);
        }
        if (op.atom >= DW_OP_const1u && op.atom <= DW_OP_consts) {
            return push(op.number);
        }
        // clang-format off
        switch (op.atom) {
        case DW_OP_nop:
        case DW_OP_stack_value: return true;
        case DW_OP_call_frame_cfa: return push(cfa_);
        case DW_OP_regx: return push(registers_.get(op.number));
        case DW_OP_dup: return pick(0);
        case DW_OP_over: return pick(1);
        case DW_OP_pick: return pick(op.number);
        default: return !values_.empty() && operate(op, pop());
        }
        // clang-format on
    }

    /// The operations that take at least one value, `top`.
    bool operate(const Dwarf_Op& op, uint64_t top) {
        // clang-format off
        switch (op.atom) {
        case DW_OP_drop: return true;
        case DW_OP_deref: return push(read(top));
        case DW_OP_plus_uconst: return push(top + op.number);
        case DW_OP_neg: return push(0 - top);
        case DW_OP_not: return push(~top);
        case DW_OP_swap: return !values_.empty() && push(std::exchange(values_.back(), top));
        default: return !values_.empty() && push(binary_operation(op.atom, pop(), top));
        }
        // clang-format on
    }

    const Abi& abi_;
    const Stack& stack_;
    const Registers& registers_;
    std::optional<uint64_t> cfa_;
    std::vector<uint64_t> values_;
    dcprof_end failure_ = DCPROF_END_COMPLEX_RULE;
};

}  // namespace

dcprof_end dwarf_step(Architecture architecture, const FrameRules& rules, const Stack& stack,
                      Registers& registers) {
    const std::optional<Abi> known_abi = abi_of(architecture);
    if (!known_abi) {
        return DCPROF_END_NO_RULE;
    }
    const Abi& abi = *known_abi;
    const unsigned link = rules.return_register();
    const RegisterRule return_rule = rules.rule(link);
    if (return_rule.undefined()) {
        return DCPROF_END_OUTERMOST;
    }

    Evaluator evaluator(abi, stack, registers);
    const std::optional<uint64_t> cfa = evaluator.evaluate(rules.cfa());
    if (!cfa) {
        return evaluator.failure();
    }
    evaluator.set_cfa(*cfa);
    const std::optional<uint64_t> pc = return_rule.expression().empty()
                                           ? registers.get(link)
                                           : evaluator.recover(abi.pc, return_rule);
    if (!pc) {
        return evaluator.failure();
    }

    Registers caller{.pc = *pc, .interrupted = rules.is_signal_frame()};
    caller.set(abi.sp, *cfa);
    bool switches_stacks = caller.interrupted;
    for (unsigned reg = 0; reg < abi.pc; reg++) {
        const RegisterRule rule = rules.rule(reg);
        std::optional<uint64_t> value;
        if (!rule.expression().empty() && (reg != link || caller.interrupted)) {
            value = evaluator.recover(reg, rule);
            switches_stacks = switches_stacks || (reg == abi.sp && !rule.is_cfa());
        } else if ((abi.callee_saved >> reg & 1) != 0 ||
                   (registers.interrupted && reg != abi.sp && reg != link)) {
            // Assembly may keep its CFA in a register that it knows a leaf to leave alone.
            value = registers.get(reg);
        }
        if (value) {
            caller.set(reg, *value);
        }
    }

    // Only a frame that has made no call can have left nothing on the stack.
    const uint64_t lowest_sp = registers.values[abi.sp] + (registers.interrupted ? 0 : 1);
    if (caller.values[abi.sp] < lowest_sp && !switches_stacks) {
        return DCPROF_END_BAD_FRAME;
    }
    registers = caller;
    return caller.pc == 0 ? DCPROF_END_NO_RULE : DCPROF_UNWIND_MORE;
}

}  // namespace dcprof::unwind
