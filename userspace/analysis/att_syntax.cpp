// SPDX-License-Identifier: GPL-2.0-or-later
// Operands go in reverse order, and a mnemonic gets a letter for the size where no register shows
// it.
#include "analysis/att_syntax.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/text.h"

namespace dcprof::analysis {
namespace {

using X86Instruction = ZydisDecodedInstruction;
using X86Operand = ZydisDecodedOperand;
using Renaming = std::pair<std::string_view, std::string_view>;

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, name) != names.end();
}

std::string size_letter(unsigned bits) {
    return bits == 8 ? "b" : bits == 16 ? "w" : bits == 32 ? "l" : bits == 64 ? "q" : "";
}

std::string spell_register(const X86Operand& operand) {
    const ZydisRegister reg = operand.reg.value;
    if (ZydisRegisterGetClass(reg) != ZYDIS_REGCLASS_X87) {
        return fmt::format("%{}", ZydisRegisterGetString(reg));
    }
    return operand.visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT
               ? fmt::format("%st({})", reg - ZYDIS_REGISTER_ST0)
               : "%st";
}

std::string spell_memory(const X86Instruction& instruction, const X86Operand& operand) {
    const auto& memory = operand.mem;
    const bool has_registers =
        memory.base != ZYDIS_REGISTER_NONE || memory.index != ZYDIS_REGISTER_NONE;
    std::string text;
    if (memory.segment == ZYDIS_REGISTER_FS || memory.segment == ZYDIS_REGISTER_GS ||
        instruction.meta.category == ZYDIS_CATEGORY_STRINGOP) {
        text = fmt::format("%{}:", ZydisRegisterGetString(memory.segment));
    }
    if (!has_registers) {
        const uint64_t mask = UINT64_MAX >> (64 - instruction.address_width);
        return text + fmt::format("{:#x}", static_cast<uint64_t>(memory.disp.value) & mask);
    }
    text += instruction.raw.disp.size != 0 ? fmt::format("{:#x}(", memory.disp.value) : "(";
    if (memory.base != ZYDIS_REGISTER_NONE) {
        text += fmt::format("%{}", ZydisRegisterGetString(memory.base));
    }
    if (memory.index != ZYDIS_REGISTER_NONE) {
        text += fmt::format(",%{},{}", ZydisRegisterGetString(memory.index), memory.scale);
    }
    const bool is_broadcast = instruction.avx.broadcast.mode != ZYDIS_BROADCAST_MODE_INVALID &&
                              instruction.avx.broadcast.is_static == 0;
    return text + (is_broadcast
                       ? fmt::format("){{1to{}}}", instruction.avx.vector_length / operand.size)
                       : ")");
}

std::string spell_operand(const X86Instruction& instruction, const X86Operand& operand,
                          uint64_t address) {
    const bool is_branch =
        instruction.mnemonic == ZYDIS_MNEMONIC_CALL || instruction.mnemonic == ZYDIS_MNEMONIC_JMP;
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER || operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
        return (is_branch ? "*" : "") + (operand.type == ZYDIS_OPERAND_TYPE_REGISTER
                                             ? spell_register(operand)
                                             : spell_memory(instruction, operand));
    }
    if (operand.type == ZYDIS_OPERAND_TYPE_POINTER) {
        return fmt::format("${:#x},${:#x}", operand.ptr.segment, operand.ptr.offset);
    }
    if (ZyanU64 target = 0; operand.imm.is_relative != 0) {
        ZydisCalcAbsoluteAddress(&instruction, &operand, address, &target);
        return fmt::format("{:x}", target);
    }
    return fmt::format("${:#x}",
                       operand.imm.value.u & (UINT64_MAX >> (64 - instruction.operand_width)));
}

std::string renamed(std::string name) {
    constexpr auto kNames = std::to_array<Renaming>({{"cbw", "cbtw"},
                                                     {"cwde", "cwtl"},
                                                     {"cdqe", "cltq"},
                                                     {"cwd", "cwtd"},
                                                     {"cdq", "cltd"},
                                                     {"cqo", "cqto"},
                                                     {"pushfq", "pushf"},
                                                     {"popfq", "popf"}});
    constexpr auto kConditions = std::to_array<Renaming>(
        {{"z", "e"}, {"nz", "ne"}, {"nb", "ae"}, {"nbe", "a"}, {"nl", "ge"}, {"nle", "g"}});
    for (const auto& [from, to] : kNames) {
        name = name == from ? to : name;
    }
    for (const std::string start : {"j", "set", "cmov"}) {
        for (const auto& [from, to] : kConditions) {
            if (name.starts_with(start) && std::string_view(name).substr(start.size()) == from) {
                return start + std::string(to);
            }
        }
    }
    return name;
}

std::string x87_mnemonic(std::string name, const X86Operand* memory, bool writes_top) {
    // AT&T swaps these two forms unless the result goes to the top of the stack.
    if (memory == nullptr && !writes_top &&
        (name.starts_with("fsub") || name.starts_with("fdiv"))) {
        return name.size() > 4 && name[4] == 'r' ? name.erase(4, 1) : name.insert(4, "r");
    }
    if (memory == nullptr || name.ends_with("cw") || name.ends_with("sw") || memory->size > 80) {
        return name;
    }
    return name + (name.starts_with("fi") ? memory->size == 16   ? "s"
                                            : memory->size == 32 ? "l"
                                                                 : "ll"
                   : memory->size == 32   ? "s"
                   : memory->size == 64   ? "l"
                                          : "t");
}

/// A comparison's last operand becomes a part of its name.
bool take_predicate(std::string& name, std::vector<X86Operand>& operands) {
    constexpr std::array kOfFloats = {"eq", "lt", "le", "unord", "neq", "nlt", "nle", "ord"};
    const bool is_float =
        is_one_of(name.substr(name.starts_with('v') ? 1 : 0), {"cmpps", "cmppd", "cmpss", "cmpsd"});
    const bool is_integer = name.starts_with("vpcmp") && name.size() <= 7;
    if ((!is_float && !is_integer) || operands.back().type != ZYDIS_OPERAND_TYPE_IMMEDIATE ||
        operands.back().imm.value.u >= kOfFloats.size() ||
        (is_integer && operands.back().imm.value.u % 4 == 3)) {
        return false;
    }
    name.insert(name.find("cmp") + 3, kOfFloats.at(operands.back().imm.value.u));
    operands.pop_back();
    return true;
}

std::string mnemonic_of(const X86Instruction& instruction, std::vector<X86Operand>& operands) {
    std::string name = renamed(ZydisMnemonicGetString(instruction.mnemonic));
    const auto found = std::ranges::find(operands, ZYDIS_OPERAND_TYPE_MEMORY, &X86Operand::type);
    const X86Operand* memory = found != operands.end() ? &*found : nullptr;
    const bool has_register =
        std::ranges::count(operands, ZYDIS_OPERAND_TYPE_REGISTER, &X86Operand::type) > 0;
    const ZydisInstructionCategory category = instruction.meta.category;
    if (operands.empty() || take_predicate(name, operands)) {
        return name;
    }
    if (category == ZYDIS_CATEGORY_STRINGOP) {
        return name.substr(0, 4) + (has_register ? "" : size_letter(operands[0].size));
    }
    if (category == ZYDIS_CATEGORY_X87_ALU) {
        return x87_mnemonic(name, memory, instruction.opcode == 0xd8);
    }
    if (is_one_of(name, {"movzx", "movsx", "movsxd"})) {
        return name.substr(0, 4) + size_letter(operands[1].size) + size_letter(operands[0].size);
    }
    if (name == "mov" && (instruction.raw.imm[0].size == 64 || instruction.raw.disp.size == 64)) {
        return "movabs";
    }
    const bool needs_size =
        category == ZYDIS_CATEGORY_SHIFT || category == ZYDIS_CATEGORY_ROTATE ? operands.size() < 3
        : has_register ? name.find("cvtsi2s") != name.npos || name == "crc32"
                       : is_one_of(name, {"mov", "add",  "adc", "sub", "sbb", "and", "or",  "xor",
                                          "cmp", "test", "inc", "dec", "neg", "not", "mul", "imul",
                                          "div", "idiv", "nop", "bt",  "bts", "btr", "btc"});
    return memory != nullptr && needs_size ? name + size_letter(memory->size) : name;
}

std::string prefixes_of(const X86Instruction& instruction) {
    const bool compares = (instruction.attributes & ZYDIS_ATTRIB_ACCEPTS_REPE) != 0;
    std::string text;
    for (const auto& [attribute, word] : {std::pair(ZYDIS_ATTRIB_HAS_LOCK, "lock "),
                                          {ZYDIS_ATTRIB_HAS_REP, "rep "},
                                          {ZYDIS_ATTRIB_HAS_REPE, compares ? "repz " : "rep "},
                                          {ZYDIS_ATTRIB_HAS_REPNE, "repnz "},
                                          {ZYDIS_ATTRIB_HAS_BND, "bnd "},
                                          {ZYDIS_ATTRIB_HAS_NOTRACK, "notrack "}}) {
        text += (instruction.attributes & attribute) != 0 ? word : "";
    }
    // Those that only pad.
    for (const auto& prefix :
         std::span(instruction.raw.prefixes).first(instruction.raw.prefix_count)) {
        const bool is_ignored = prefix.type == ZYDIS_PREFIX_TYPE_IGNORED;
        text += prefix.value == 0x2e ? "cs "
                : prefix.value == 0x66 && is_ignored && instruction.mnemonic == ZYDIS_MNEMONIC_NOP
                    ? "data16 "
                    : "";
    }
    return text;
}

std::vector<X86Operand> shown_operands(const X86Instruction& instruction,
                                       std::span<const X86Operand> all) {
    const ZydisInstructionCategory category = instruction.meta.category;
    const size_t count = category == ZYDIS_CATEGORY_STRINGOP ? 2
                         : instruction.mnemonic == ZYDIS_MNEMONIC_NOP
                             ? std::min<size_t>(instruction.operand_count_visible, 1)
                             : instruction.operand_count_visible;
    std::vector<X86Operand> shown(
        all.begin(), all.begin() + static_cast<ptrdiff_t>(std::min(count, all.size())));
    std::erase_if(shown, [](const X86Operand& operand) {
        return operand.encoding == ZYDIS_OPERAND_ENCODING_MASK ||
               (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
                operand.visibility != ZYDIS_OPERAND_VISIBILITY_EXPLICIT);
    });
    return shown;
}

}  // namespace

std::string spell_as_objdump(const X86Instruction& instruction,
                             std::span<const X86Operand> operands, uint64_t address) {
    if (instruction.mnemonic == ZYDIS_MNEMONIC_NOP && instruction.length == 2) {
        return "xchg   %ax,%ax";
    }
    std::vector<X86Operand> shown = shown_operands(instruction, operands);
    const std::string name = prefixes_of(instruction) + mnemonic_of(instruction, shown);
    std::vector<std::string> texts;
    std::string remark;
    for (auto operand = shown.rbegin(); operand != shown.rend(); ++operand) {
        texts.push_back(spell_operand(instruction, *operand, address));
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.base == ZYDIS_REGISTER_RIP) {
            remark =
                fmt::format("        # {:x}", address + instruction.length +
                                                  static_cast<uint64_t>(operand->mem.disp.value));
        }
    }
    if (const auto& mask = instruction.avx.mask;
        !texts.empty() && mask.reg > ZYDIS_REGISTER_K0 && mask.reg <= ZYDIS_REGISTER_K7) {
        const bool zeroes = mask.mode == ZYDIS_MASK_MODE_ZEROING && instruction.raw.evex.z != 0;
        texts.back() +=
            fmt::format("{{%{}}}{}", ZydisRegisterGetString(mask.reg), zeroes ? "{z}" : "");
    }
    return texts.empty() ? name : fmt::format("{:<6} {}{}", name, join(texts, ","), remark);
}

}  // namespace dcprof::analysis
