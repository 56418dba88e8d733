// SPDX-License-Identifier: GPL-2.0-or-later
// Zydis and Capstone behind one interface.
#include "analysis/disassembler.h"

#include <Zydis/Zydis.h>
#include <capstone/capstone.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "analysis/att_syntax.h"
#include "base/error.h"
#include "base/shared_library.h"
#include "base/text.h"

namespace dcprof::analysis {
namespace {

Decoded undecodable(Bytes code, size_t length) {
    const Bytes bytes = code.first(std::min(length, code.size()));
    return {bytes.size(), "(bad) " + to_hex(bytes)};
}

class X86Disassembler final : public Disassembler {
public:
    X86Disassembler(bool is_64_bit, Syntax syntax) : syntax_(syntax) {
        ZydisDecoderInit(&decoder_,
                         is_64_bit ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
                         is_64_bit ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
        ZydisFormatterInit(&formatter_, ZYDIS_FORMATTER_STYLE_INTEL);
        ZydisFormatterSetProperty(&formatter_, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
        ZydisFormatterSetProperty(&formatter_, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL,
                                  ZYAN_TRUE);
        for (const ZydisFormatterProperty padding :
             {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_FORMATTER_PROP_DISP_PADDING,
              ZYDIS_FORMATTER_PROP_IMM_PADDING}) {
            ZydisFormatterSetProperty(&formatter_, padding, ZYDIS_PADDING_DISABLED);
        }
    }

    Decoded decode(Bytes code, uint64_t address) override {
        ZydisDecodedInstruction instruction;
        std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
        std::array<char, 256> text;
        if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder_, code.data(), code.size(), &instruction,
                                               operands.data())) ||
            (syntax_ == Syntax::intel &&
             ZYAN_FAILED(ZydisFormatterFormatInstruction(
                 &formatter_, &instruction, operands.data(), instruction.operand_count_visible,
                 text.data(), text.size(), address, nullptr)))) {
            return undecodable(code, 1);
        }
        Decoded decoded{
            instruction.length,
            syntax_ == Syntax::intel
                ? text.data()
                : spell_as_objdump(instruction,
                                   std::span(operands).first(instruction.operand_count), address)};
        ZyanU64 target = 0;
        if (instruction.operand_count_visible > 0 &&
            operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operands[0].imm.is_relative &&
            ZYAN_SUCCESS(
                ZydisCalcAbsoluteAddress(&instruction, operands.data(), address, &target))) {
            decoded.target = target;
        }
        return decoded;
    }

private:
    Syntax syntax_;
    ZydisDecoder decoder_;
    ZydisFormatter formatter_;
};

struct Capstone : SharedLibrary {
    DCPROF_BOUND(cs_open);
    DCPROF_BOUND(cs_close);
    DCPROF_BOUND(cs_disasm);
    DCPROF_BOUND(cs_free);
};

const Capstone& capstone() {
    static const Capstone library{SharedLibrary(fmt::format("libcapstone.so.{}", CS_API_MAJOR))};
    if (!library.is_complete()) {
        fail("disassembling arm64 needs Capstone; install libcapstone{}", CS_API_MAJOR);
    }
    return library;
}

class Arm64Disassembler final : public Disassembler {
public:
    explicit Arm64Disassembler(csh handle) : handle_(handle) {}
    Arm64Disassembler(const Arm64Disassembler&) = delete;
    ~Arm64Disassembler() override { capstone().cs_close(&handle_); }

    Decoded decode(Bytes code, uint64_t address) override {
        constexpr size_t kLength = 4;
        cs_insn* instruction = nullptr;
        if (capstone().cs_disasm(handle_, reinterpret_cast<const uint8_t*>(code.data()),
                                 code.size(), address, 1, &instruction) != 1) {
            return undecodable(code, kLength);
        }
        const std::string name = instruction->mnemonic;
        const std::string operands = instruction->op_str;
        capstone().cs_free(instruction, 1);
        Decoded decoded{kLength, std::string(trim(name + " " + operands))};
        const bool branches = name == "b" || name == "bl" || name.starts_with("b.") ||
                              name == "cbz" || name == "cbnz" || name == "tbz" || name == "tbnz";
        if (const size_t last = operands.rfind("#0x"); branches && last != std::string::npos) {
            decoded.target = parse_unsigned(std::string_view(operands).substr(last + 3), 16);
        }
        return decoded;
    }

private:
    csh handle_;
};

}  // namespace

std::unique_ptr<Disassembler> Disassembler::make(Architecture architecture, Syntax syntax) {
    if (architecture == Architecture::x86_64 || architecture == Architecture::i386) {
        return std::make_unique<X86Disassembler>(architecture == Architecture::x86_64, syntax);
    }
    csh handle = 0;
    if (architecture == Architecture::arm64 &&
        capstone().cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &handle) == CS_ERR_OK) {
        return std::make_unique<Arm64Disassembler>(handle);
    }
    return nullptr;
}

}  // namespace dcprof::analysis
