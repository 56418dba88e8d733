// SPDX-License-Identifier: GPL-2.0-or-later
// The columns of text that say what a row stands for.
#pragma once

#include <functional>

#include "report/contents.h"

namespace dcprof::report {

struct NameColumn {
    bool shown;
    std::string_view title;
    size_t width;                                                     ///< In opreport's layouts.
    std::function<std::string(const analysis::ReportRow& row)> text;  ///< Untrusted.
};

/// Those of the grouping. If there is one for the function, it is the last.
std::vector<NameColumn> name_columns(const Contents& contents, bool with_lines);

std::string symbol_label(const analysis::Function& function);

}  // namespace dcprof::report
