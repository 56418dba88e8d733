// SPDX-License-Identifier: GPL-2.0-or-later
// Samples by line of source and by instruction.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "analysis/disassembler.h"
#include "analysis/rows.h"

namespace dcprof::analysis {

/// A row for each symbol, heaviest first, at its first line. Its children are the sampled
/// addresses, rising, each with its line: that in the innermost inlined function if `inlined`, else
/// that in the symbol's own source. `own_code` is as in Grouping.
std::vector<ReportRow> sampled_functions(Profile& profile, const Columns& columns,
                                         bool inlined = true, bool own_code = false);

struct AnnotatedFile {
    SourceFileId file = kNoSourceFile;
    Cells total;
    std::map<uint32_t, Cells> lines;
    std::multimap<uint32_t, const ReportRow*> functions;  ///< By the line where they begin.
    Nanoseconds built = 0;  ///< When the oldest image with code from it was; 0 if not known.
};

/// The files that the samples of some sampled_functions() fell in, or that these begin in; the
/// heaviest first. Samples without a line are those of kNoSourceFile.
std::vector<AnnotatedFile> annotate_files(Profile& profile, std::span<const ReportRow> functions);

struct Instruction {
    uint64_t address = 0;  ///< In the ELF file.
    std::string text;      ///< Empty if the code is not at hand. May hold untrusted names.
    Place place;
    Cells cells;
};

/// Every instruction of one of the sampled_functions(), from the file that ran. Of code that has
/// no symbol or is not at hand, just the sampled ones.
std::vector<Instruction> annotate_code(Profile& profile, const ReportRow& function,
                                       Syntax syntax = Syntax::att, bool inlined = true,
                                       bool short_names = false);

}  // namespace dcprof::analysis
