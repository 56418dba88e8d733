// SPDX-License-Identifier: GPL-2.0-or-later
// Zydis's own AT&T style has other mnemonics than objdump's, so that is spelt here: operands go in
// reverse order, and a mnemonic gets a letter for the size where no register shows it.
#include "analysis/disassembler.h"

#include <Zydis/Zydis.h>
#include <capstone/capstone.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/shared_library.h"
#include "base/text.h"

namespace dcprof::analysis {
namespace {

using X86Instruction = ZydisDecodedInstruction;
using X86Operand = ZydisDecodedOperand;
using Renaming = std::pair<std::string_view, std::string_view>;

Decoded undecodable(Bytes code, size_t length) {
    const Bytes bytes = code.first(std::min(length, code.size()));
    return {bytes.size(), "(bad) " + to_hex(bytes)};
}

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

/// `operands` are all of them, the hidden ones too.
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

/// Empty on failure.
std::string spell_as_intel(const X86Instruction& instruction, const X86Operand* operands,
                           uint64_t address) {
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE);
    for (const ZydisFormatterProperty padding :
         {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_FORMATTER_PROP_DISP_PADDING,
          ZYDIS_FORMATTER_PROP_IMM_PADDING}) {
        ZydisFormatterSetProperty(&formatter, padding, ZYDIS_PADDING_DISABLED);
    }
    std::array<char, 256> text;
    const ZyanStatus status = ZydisFormatterFormatInstruction(
        &formatter, &instruction, operands, instruction.operand_count_visible, text.data(),
        text.size(), address, nullptr);
    return ZYAN_SUCCESS(status) ? text.data() : "";
}

Decoded disassemble_x86(bool is_64_bit, Syntax syntax, Bytes code, uint64_t address) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder,
                     is_64_bit ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
                     is_64_bit ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    X86Instruction instruction;
    std::array<X86Operand, ZYDIS_MAX_OPERAND_COUNT> operands{};
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &instruction,
                                           operands.data()))) {
        return undecodable(code, 1);
    }
    Decoded decoded{
        instruction.length,
        syntax == Syntax::intel
            ? spell_as_intel(instruction, operands.data(), address)
            : spell_as_objdump(instruction, std::span(operands).first(instruction.operand_count),
                               address)};
    if (ZyanU64 target = 0;
        operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operands[0].imm.is_relative &&
        ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&instruction, operands.data(), address, &target))) {
        decoded.target = target;
    }
    return decoded.text.empty() ? undecodable(code, 1) : decoded;
}

struct Capstone : SharedLibrary {
    Capstone() : SharedLibrary(fmt::format("libcapstone.so.{}", CS_API_MAJOR)) {
        if (!is_complete() || cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &arm64) != CS_ERR_OK) {
            fail("disassembling arm64 needs Capstone; install libcapstone{}", CS_API_MAJOR);
        }
    }

    DCPROF_BOUND(cs_open);
    DCPROF_BOUND(cs_disasm);
    DCPROF_BOUND(cs_free);
    csh arm64 = 0;  ///< It stays open, as the library stays loaded.
};

Decoded disassemble_arm64(Bytes code, uint64_t address) {
    constexpr size_t kLength = 4;
    static const Capstone capstone;
    cs_insn* instruction = nullptr;
    if (capstone.cs_disasm(capstone.arm64, reinterpret_cast<const uint8_t*>(code.data()),
                           code.size(), address, 1, &instruction) != 1) {
        return undecodable(code, kLength);
    }
    const std::string name = instruction->mnemonic;
    const std::string operands = instruction->op_str;
    capstone.cs_free(instruction, 1);
    Decoded decoded{kLength, std::string(trim(name + " " + operands))};
    const bool branches = name == "b" || name == "bl" || name.starts_with("b.") || name == "cbz" ||
                          name == "cbnz" || name == "tbz" || name == "tbnz";
    if (const size_t last = operands.rfind("#0x"); branches && last != std::string::npos) {
        decoded.target = parse_unsigned(std::string_view(operands).substr(last + 3), 16);
    }
    return decoded;
}

}  // namespace

Decoded disassemble(Architecture architecture, Syntax syntax, Bytes code, uint64_t address) {
    return architecture == Architecture::arm64
               ? disassemble_arm64(code, address)
               : disassemble_x86(architecture == Architecture::x86_64, syntax, code, address);
}

}  // namespace dcprof::analysis
