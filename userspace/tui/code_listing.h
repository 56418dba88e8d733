// SPDX-License-Identifier: GPL-2.0-or-later
// One function's lines of source and its instructions, each with what it costs.
#pragma once

#include "analysis/function_costs.h"
#include "tui/view.h"

namespace dcprof::tui {

struct CodeRow {
    uint64_t id = 0;  ///< For an instruction, its address.
    /// The function's line; none for a caption, and for an instruction of another function.
    analysis::SourceLine line;
    std::string text;
    analysis::CodeCost cost;
    bool is_caption = false;
    analysis::SourceLine innermost;  ///< Of an instruction: its line in what is inlined there.
};

struct CodeListing {
    CodeListing(const Slice& slice, analysis::FunctionId function, bool inline_frames,
                const Settings& settings);

    analysis::CodeCost whole;
    std::vector<CodeRow> source;  ///< Empty if no line is known.
    /// Whose instructions these are: for an inlined function, the symbol that has most of it.
    analysis::FunctionId symbol = analysis::kNoFunction;
    std::vector<CodeRow> instructions;
    /// Each file's name, and what is wrong with it.
    std::map<analysis::SourceFileId, std::string> titles;

private:
    void list_source(analysis::Functions& functions, analysis::FunctionId function,
                     const std::map<analysis::SourceLine, analysis::CodeCost>& costs,
                     const analysis::SourceSearch& search);
};

/// That of its row.
uint64_t id_of_line(const std::string& path, uint32_t line);

}  // namespace dcprof::tui
