// SPDX-License-Identifier: GPL-2.0-or-later
// From Zydis's operands to an Instruction.
#include <Zydis/Zydis.h>

#include <span>

#include "binary/instruction.h"

namespace dcprof::binary {
namespace {

using Operand = ZydisDecodedOperand;

/// Of a general register of 64 bits.
uint8_t dwarf_number(ZydisRegister reg) {
    constexpr std::array<uint8_t, 16> kFromEncoding = {0, 2, 1,  3,  7,  6,  4,  5,
                                                       8, 9, 10, 11, 12, 13, 14, 15};
    return reg >= ZYDIS_REGISTER_RAX && reg <= ZYDIS_REGISTER_R15
               ? kFromEncoding.at(reg - ZYDIS_REGISTER_RAX)
               : Instruction::kNone;
}

uint8_t register_of(const Operand& operand) {
    return operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? dwarf_number(operand.reg.value)
                                                       : Instruction::kNone;
}

/// Nothing unless the address is a register plus a constant.
Instruction::Operands with_address(uint8_t reg, const Operand& memory) {
    if (memory.type != ZYDIS_OPERAND_TYPE_MEMORY || memory.mem.index != ZYDIS_REGISTER_NONE ||
        memory.mem.segment == ZYDIS_REGISTER_FS || memory.mem.segment == ZYDIS_REGISTER_GS) {
        return {};
    }
    return {reg, dwarf_number(memory.mem.base), static_cast<int32_t>(memory.mem.disp.value)};
}

void note_operands(ZydisMnemonic mnemonic, const Operand& first, const Operand& second,
                   Instruction& result) {
    constexpr uint8_t kSp = DCPROF_UNWIND_X86_64_SP;
    constexpr uint8_t kFp = DCPROF_UNWIND_X86_64_FP;
    const uint8_t reg = register_of(first);
    const bool has_constant = second.type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    const bool writes_fp = (result.written >> kFp & 1) != 0;
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_PUSHFQ:
        result.stores[0] = {reg == kSp ? Instruction::kNone : reg, kSp, -8};
        result.sum = {kSp, kSp, -8};
        break;
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_POPFQ:
        if (mnemonic == ZYDIS_MNEMONIC_POPFQ || reg != kSp) {
            result.loads[0] = {reg, kSp, 0};
            result.sum = {kSp, kSp, 8};
        }
        break;
    case ZYDIS_MNEMONIC_LEAVE:
        result.loads[0] = {kFp, kFp, 0};
        result.sum = {kSp, kFp, 8};
        break;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
        if (const int64_t amount = second.imm.value.s; has_constant && amount != INT32_MIN) {
            result.sum = {reg, reg,
                          static_cast<int32_t>(mnemonic == ZYDIS_MNEMONIC_ADD ? amount : -amount)};
        }
        break;
    case ZYDIS_MNEMONIC_LEA:
        result.sum = with_address(reg, second);
        break;
    case ZYDIS_MNEMONIC_MOV:
        result.sum = {reg, register_of(second), 0};
        result.loads[0] = with_address(reg, second);
        result.stores[0] = with_address(register_of(second), first);
        result.clears_fp = writes_fp && has_constant && second.imm.value.u == 0;
        break;
    case ZYDIS_MNEMONIC_XOR:
        result.clears_fp = writes_fp && second.type == ZYDIS_OPERAND_TYPE_REGISTER &&
                           first.reg.value == second.reg.value;
        break;
    default:
        break;
    }
}

Instruction::Flow flow_of(const ZydisDecodedInstruction& decoded) {
    using enum Instruction::Flow;
    switch (decoded.mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
        return padding;
    case ZYDIS_MNEMONIC_CALL:
        return call;
    case ZYDIS_MNEMONIC_SYSCALL:
        return system_call;
    case ZYDIS_MNEMONIC_JMP:
        return jump;
    case ZYDIS_MNEMONIC_RET:
        return ret;
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
        return stop;
    default:
        return decoded.meta.category == ZYDIS_CATEGORY_COND_BR ? branch : next;
    }
}

}  // namespace

Instruction decode_x86_64(Bytes code, size_t at) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction decoded;
    std::array<Operand, ZYDIS_MAX_OPERAND_COUNT> operands{};
    // Linkers fill gaps with zeros too, and no compiler writes the instruction that two of them
    // are.
    if (as_text(code.subspan(at)).starts_with(std::string_view("\0\0", 2)) ||
        ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.data() + at, code.size() - at, &decoded,
                                           operands.data()))) {
        return {};
    }
    Instruction result{.size = decoded.length, .flow = flow_of(decoded)};
    if (operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operands[0].imm.is_relative != 0) {
        result.is_direct = true;
        result.target = static_cast<int32_t>(decoded.length + operands[0].imm.value.s);
    }
    if (result.flow == Instruction::Flow::call || result.flow == Instruction::Flow::padding) {
        return result;
    }
    for (const Operand& operand : std::span(operands).first(decoded.operand_count)) {
        if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER &&
            (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0) {
            const uint8_t reg = dwarf_number(
                ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand.reg.value));
            result.written |= reg != Instruction::kNone ? 1U << reg : 0;
        }
    }
    note_operands(decoded.mnemonic, operands[0], operands[1], result);
    return result;
}

}  // namespace dcprof::binary
