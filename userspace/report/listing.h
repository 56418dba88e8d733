// SPDX-License-Identifier: GPL-2.0-or-later
// Annotated source and disassembly, in opannotate's layouts or as JSON.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "analysis/annotation.h"
#include "analysis/source_text.h"
#include "base/json.h"
#include "base/notices.h"
#include "base/output.h"
#include "report/text_line.h"

namespace dcprof::report {

/// The lines to show, rising: the marked ones, those within `reach` of one, and those between two
/// that are at most `longest_gap` apart. A marked line is among them even if the file has no such
/// line, so that no sample goes missing.
std::vector<uint32_t> lines_around(const analysis::SourceText& source,
                                   const std::set<uint32_t>& marked, uint64_t reach,
                                   uint64_t longest_gap = 0);

/// With spaces for its tabs, and none at its end. Empty if the file has no such line.
std::string line_without_tabs(const analysis::SourceText& source, uint32_t line);

struct ListingRequest {
    bool source = false;
    bool assembly = false;
    bool inlined = true;  ///< Samples go to the inlined function's line, and not to its call.
    bool line_numbers = false;
    std::optional<uint32_t> context;  ///< Only so many lines around those with samples.
    double threshold = 0;
    analysis::Syntax syntax = analysis::Syntax::att;
    analysis::Patterns files;
    analysis::SourceSearch search;
    Style style;

    /// On a terminal, only what reaches the threshold gets a context.
    bool shows_hot_parts() const { return style.columns != 0 && context; }
};

class Listing {
public:
    /// Reads the sources, and warns of those that are missing or newer than their binary.
    Listing(analysis::Profile& profile, analysis::Columns columns, const ListingRequest& request,
            Notices& notices);

    /// Those that the request selects.
    const std::vector<analysis::AnnotatedFile>& files() const { return files_; }
    const analysis::SourceText& text_of(analysis::SourceFileId file);
    /// Whether any of the selected files was found.
    bool has_source();

    void write_heading(const analysis::Trust& trust, Output& out) const;
    void write_total(const analysis::AnnotatedFile& file, Output& out);
    void write_lines(const analysis::AnnotatedFile& file, Output& out);
    /// Of all files, the stretches around hot lines, hottest first.
    void write_hot_lines(Output& out);
    void write_assembly(Output& out);
    /// Needs a listing of one column.
    void add_fields(Json& json);

private:
    void read_sources(Notices& notices);
    bool is_selected(analysis::SourceFileId file) const;
    std::string shown_name(analysis::FunctionId function, size_t used) const;
    std::vector<bool> near_samples(const std::vector<analysis::Instruction>& code) const;
    std::string figures(const analysis::Cells& cells) const;
    std::string margin(const analysis::Cells& cells) const;
    void write_function(const analysis::ReportRow& function, Output& out);

    analysis::Profile& profile_;
    const ListingRequest& request_;
    Section section_;
    std::vector<analysis::AnnotatedFile> files_;
    std::map<analysis::SourceFileId, analysis::SourceText> texts_;
};

}  // namespace dcprof::report
