// SPDX-License-Identifier: GPL-2.0-or-later
// What a report is asked to show, and the rows that answer it, whatever the format.
#pragma once

#include <vector>

#include "analysis/call_graph.h"
#include "analysis/call_tree.h"
#include "analysis/cpu_use.h"
#include "analysis/trust.h"

namespace dcprof::report {

enum class Format : uint8_t { text, json, csv, xml };

enum class View : uint8_t {
    applications,  ///< Each with its images.
    rows,          ///< By the request's grouping.
    call_graph,
    top_down,
    bottom_up,
};

/// How text looks.
struct Style {
    bool header = true;
    bool trust_in_header = true;
    bool every_image = false;  ///< Of those that lack names, not only the first few.
    bool long_filenames = false;
    bool colour = false;
    size_t columns = 0;  ///< Of the terminal that it is for; 0 gives opreport's layouts.
};

struct Request {
    Format format = Format::text;
    View view = View::applications;
    analysis::Grouping grouping;
    analysis::Separation separation;
    bool merge_applications = false;
    bool inline_frames = true;
    bool totals = false;   ///< Rows of functions have them, and go by them.
    bool details = false;  ///< A row for each address below each symbol.
    bool debug_info = false;
    bool show_address = false;
    bool accumulated = false;
    bool global_percent = false;
    std::vector<analysis::SortKey> sort;
    bool reverse = false;
    double threshold = 0;
    analysis::Patterns entries;  ///< The functions that get a block in a call graph, or a total.
    std::string unlike;  ///< A label's key: the view is of the groups that are unlike the rest.
    Style style;

    bool is_tree() const { return view == View::top_down || view == View::bottom_up; }
    bool shows_lines() const { return debug_info || grouping.line; }
};

/// Columns that are shown side by side, with what the view has in them.
struct Section {
    analysis::Columns columns;
    analysis::Cells totals;
    bool shows_waiting_lines = false;
    /// With their images. For XML also processes with threads, and down to the symbols.
    std::vector<analysis::ReportRow> applications;
    std::vector<analysis::ReportRow> rows;
    std::vector<analysis::CallGraphEntry> graph;
    std::vector<analysis::TreeRow> tree;
};

struct Contents {
    analysis::Profile& profile;
    const Request& request;
    analysis::Grouping grouping;  ///< Of `rows` and `graph`.
    /// One for text and XML. For JSON, CSV and trees, one for each column.
    std::vector<Section> sections;
    analysis::Trust trust;
    analysis::CpuMeter meter{profile};

    /// Groups by label or by time have their CPU seconds and cores, where the event tells those.
    bool shows_cpu(EventId event) const {
        return (!grouping.labels.empty() || grouping.time) && meter.can_measure(event);
    }
};

/// Whether rows of functions need an "app name". The kernel's own threads do not count.
bool has_several_applications(const analysis::Profile& profile);

/// Whether showing addresses would tell where the kernel was loaded.
bool has_kernel_code(const analysis::Profile& profile);

Contents make_contents(analysis::Profile& profile, const Request& request);

/// The row of a function in a call graph or tree, with its first line if that is to be shown.
analysis::ReportRow function_row(const Contents& contents, analysis::FunctionId function);

/// One of a row's sampled addresses, under the row's names.
analysis::ReportRow detail_row(const analysis::ReportRow& row, analysis::ReportRow detail);

/// The events between samples; their mean for an event that was sampled at a frequency.
uint64_t count_of(const analysis::Profile& profile, EventId event);

/// The base name of an image or, if the style says so, its path.
std::string_view image_label(const analysis::Profile& profile, ImageId image, const Style& style);

/// The sentences on how far to trust a report.
std::vector<analysis::TrustLine> trust_lines(const analysis::Profile& profile,
                                             const analysis::Trust& trust, const Style& style);

}  // namespace dcprof::report
