// SPDX-License-Identifier: GPL-2.0-or-later
// What functions cost with all that they call, and how one function's cost is spread over its
// lines and addresses. However often something recurs in a stack, that sample counts for it once.
#pragma once

#include <compare>
#include <map>
#include <vector>

#include "analysis/columns.h"

namespace dcprof::analysis {

/// By function. The same as the call graph's totals, without the time and memory for a tree.
std::vector<Weight> totals_by_function(Profile& profile, const Column& column, bool inline_frames);

/// By stack: whether it has the function, a symbol or an inlined one, in any frame.
std::vector<bool> stacks_with(Profile& profile, FunctionId function);

struct CodeCost {
    Weight self;
    Weight own;                            ///< Self, and the functions that are inlined here.
    Weight total;                          ///< That, and the functions that are called from here.
    std::map<FunctionId, Weight> callees;  ///< Both kinds.

    /// None if even that has little of the total, as interrupts have.
    FunctionId main_callee() const;
};

struct SourceLine {
    SourceFileId file = kNoSourceFile;
    uint32_t line = 0;

    auto operator<=>(const SourceLine&) const = default;
};

struct FunctionCosts {
    CodeCost whole;
    std::map<SourceLine, CodeCost> lines;  ///< In the function's own source.
    /// An inlined function may lie in many symbols. These take inlined code for their own.
    std::map<FunctionId, std::map<Offset, CodeCost>> offsets_by_symbol;
};

/// Without `inline_frames`, a symbol's self includes all that is inlined in it.
FunctionCosts costs_within(Profile& profile, const Column& column, FunctionId function,
                           bool inline_frames);

/// For code of the kernel or of the C or C++ library, the program's line that leads to most of it;
/// for the program's code, its own line with most. Without a function if no stack has this one.
Place heaviest_own_line(Profile& profile, const Column& column, FunctionId function);

}  // namespace dcprof::analysis
