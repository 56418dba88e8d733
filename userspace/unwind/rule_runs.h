// SPDX-License-Identifier: GPL-2.0-or-later
// Splits a function into runs of instructions, and tells which runs have the same rules.
//
// libdw gives the rules at one address by running the function's CFI from its start, so asking it
// about every run takes quadratic time. But the half million runs of a compiler have only a few
// thousand different rules between them, and libdw need be asked only once about each.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "binary/fdes.h"
#include "unwind/rows.h"

namespace dcprof::unwind {

/// Runs with equal keys have equal rules, as far as a row depends on them.
struct RuleKey {
    /// A rule is the last instruction that set it, with its operand; 0 is the CIE's own.
    using Rule = uint64_t;

    const void* cie = nullptr;
    Rule cfa_register = 0;
    Rule cfa_offset = 0;
    std::array<Rule, 4> registers{};  ///< The return address, sp, the frame pointer and rbx.

    bool operator==(const RuleKey&) const = default;
};

struct RuleKeyHash {
    size_t operator()(const RuleKey& key) const;
};

/// A run begins where the one before it ends.
struct KeyedRun {
    uint64_t end = 0;
    RuleKey key;
};

/// Sets `runs` to those of the entry. False if it has an instruction that compilers seldom write,
/// such as an expression, or more runs than they do.
bool split_into_runs(dcprof_unwind_arch arch, const binary::Fde& fde, std::vector<KeyedRun>& runs);

}  // namespace dcprof::unwind
