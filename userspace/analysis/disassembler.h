// SPDX-License-Identifier: GPL-2.0-or-later
// Machine code as text: x86 by Zydis, which knows AVX-512, and arm64 by Capstone.
#pragma once

#include <optional>
#include <string>

#include "base/bytes.h"
#include "model/session.h"

namespace dcprof::analysis {

/// Matters only for x86.
enum class Syntax : uint8_t { att, intel };

struct Decoded {
    size_t length = 0;  ///< Never 0, even for bytes that are no instruction.
    std::string text;
    std::optional<uint64_t> target;  ///< Of a direct call or jump.
};

inline bool can_disassemble(Architecture architecture) {
    return architecture == Architecture::x86_64 || architecture == Architecture::i386 ||
           architecture == Architecture::arm64;
}

/// The first instruction of `code`, which is not empty and lies at `address`. For one thread.
Decoded disassemble(Architecture architecture, Syntax syntax, Bytes code, uint64_t address);

}  // namespace dcprof::analysis
