// SPDX-License-Identifier: GPL-2.0-or-later
// The options of `report` and opreport, and the request that they amount to.
#pragma once

#include <string>
#include <vector>

#include "cli/selection.h"
#include "report/contents.h"

namespace dcprof::cli {

class ReportOptions {
public:
    ReportOptions(Options& options, const Dialect& dialect);

    /// After parsing. Refuses what does not go together, and prepares the selection.
    report::Request request(Selection& selection, Console& console);
    /// After reading: keeps apart what the recorder was asked to, unless it is to be merged.
    void follow_recording(const analysis::Profile& profile, report::Request& request) const;

    std::string output_file;
    bool no_pager = false;

    /// Whether an option has chosen rows, a call graph or a tree.
    bool has_view() const { return call_graph_ || top_down_ || bottom_up_ || !group_by_.empty(); }

private:
    void choose_view();
    void choose_format();
    void refuse_conflicts(const Selection& selection) const;

    bool is_opreport_;
    report::Request request_;
    std::string format_;
    std::vector<std::string> merge_;
    std::vector<std::string> separate_;
    std::vector<std::string> group_by_;
    std::optional<double> threshold_;
    Nanoseconds step_ = 0;
    bool symbols_ = false;
    bool call_graph_ = false;
    bool top_down_ = false;
    bool bottom_up_ = false;
    bool xml_ = false;
    bool no_header_ = false;
    bool innermost_ = false;
    bool stdio_ = false;
};

/// The columns that `separate` asks for, and those that operf was asked for if `recorded` is
/// given; less what `merge` adds up.
analysis::Separation separation_for(const analysis::Profile* recorded,
                                    const std::vector<std::string>& separate,
                                    const std::vector<std::string>& merge);

/// The one that --format names or, without that, the one that the output's name implies.
report::Format format_for(std::string_view option, const std::string& output_file);

/// Writes the lines to standard error if the report itself has no room for them.
void tell_unless_shown(const std::vector<analysis::TrustLine>& lines,
                       const report::Request& request, Console& console);

}  // namespace dcprof::cli
