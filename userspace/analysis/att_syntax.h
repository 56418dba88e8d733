// SPDX-License-Identifier: GPL-2.0-or-later
// An x86 instruction as objdump spells it. Zydis's own AT&T style has other mnemonics.
#pragma once

#include <Zydis/Zydis.h>

#include <span>
#include <string>

namespace dcprof::analysis {

/// `operands` are all of them, the hidden ones too.
std::string spell_as_objdump(const ZydisDecodedInstruction& instruction,
                             std::span<const ZydisDecodedOperand> operands, uint64_t address);

}  // namespace dcprof::analysis
