// SPDX-License-Identifier: GPL-2.0-or-later
// Making, cutting and sorting the rows of a report.
#include "report/contents.h"

#include <algorithm>
#include <array>

namespace dcprof::report {
namespace {

using analysis::CallGraphEntry;
using analysis::Cells;
using analysis::Grouping;
using analysis::ReportRow;
using analysis::RowOrder;

Grouping grouping_for(const analysis::Profile& profile, const Request& request) {
    if (request.view == View::applications) {
        return {.image = true};
    }
    Grouping grouping = request.grouping;
    const bool has_owner = grouping.process || grouping.thread || grouping.thread_name;
    // As in OProfile, a library's function has a row for each application that uses it.
    if (request.view == View::rows && request.format == Format::text && grouping.symbol &&
        !request.totals && request.style.columns == 0 && !has_owner &&
        !request.merge_applications && has_several_applications(profile)) {
        grouping.application = true;
    }
    return grouping;
}

class SectionMaker {
public:
    SectionMaker(const Contents& contents, analysis::Columns columns)
        : profile_(contents.profile), request_(contents.request), grouping_(contents.grouping) {
        section_.totals = analysis::totals_of(columns);
        section_.columns = std::move(columns);
    }

    Section make() && {
        const Format format = request_.format;
        const View view = request_.view;
        if (view == View::call_graph) {
            make_graph();
        } else if (request_.is_tree()) {
            make_tree();
        } else if (view == View::applications && format != Format::csv) {
            make_applications();
        }
        if (format == Format::xml) {
            make_hierarchy();
        } else if (view == View::rows || (format == Format::json && view != View::call_graph) ||
                   (format == Format::csv && view == View::applications)) {
            make_rows();
        }
        return std::move(section_);
    }

private:
    bool is_too_small(const Cells& cells, const Cells& whole) const {
        return request_.threshold > 0 && cells.highest_percent(whole) < request_.threshold;
    }

    void cut_and_sort(std::vector<ReportRow>& rows, const Cells& whole) const {
        std::erase_if(rows, [&](const ReportRow& row) {
            return request_.totals ? is_too_small(row.total, whole) || !is_entry(row)
                                   : is_too_small(row.cells, whole);
        });
        const bool sorts_by_line = std::ranges::count(request_.sort, analysis::SortKey::line) > 0;
        if (grouping_.symbol && !grouping_.line && (request_.debug_info || sorts_by_line)) {
            add_first_lines(profile_, rows);
        }
        if (!request_.sort.empty() || request_.reverse) {
            RowOrder(profile_, request_.sort, request_.reverse).sort(rows);
        }
    }

    void make_applications() {
        const std::array levels = {Grouping{.application = true}, Grouping{.image = true}};
        section_.applications =
            analysis::make_rows(profile_, section_.columns,
                                std::span(levels).last(request_.merge_applications ? 1 : 2));
        for (ReportRow& row : section_.applications) {
            row.application = row.image = request_.merge_applications ? row.image : row.application;
            cut_and_sort(row.children, request_.global_percent ? section_.totals : row.cells);
        }
        cut_and_sort(section_.applications, section_.totals);
    }

    void make_rows() {
        std::array levels = {grouping_, detail_grouping()};
        section_.shows_waiting_lines = request_.style.columns != 0 && grouping_.symbol &&
                                       !request_.totals &&
                                       profile_.catalog()[section_.columns.front().event].off_cpu;
        levels[0].line = levels[0].line || section_.shows_waiting_lines;
        section_.rows = analysis::make_rows(profile_, section_.columns,
                                            std::span(levels).first(request_.details ? 2 : 1));
        if (request_.totals) {
            add_totals(profile_, section_.columns, grouping_.inlined, section_.rows);
        }
        cut_and_sort(section_.rows, section_.totals);
        for (ReportRow& row : section_.rows) {
            std::ranges::sort(row.children, {}, &ReportRow::address);
        }
    }

    void make_hierarchy() {
        std::vector<Grouping> levels{
            {.application = !request_.merge_applications, .image = request_.merge_applications}};
        if (request_.separation.process) {
            levels = {{.process = true}, {.thread = request_.separation.thread, .process = true}};
        }
        levels.insert(levels.end(), {{.image = true}, grouping_});
        const size_t named_levels = levels.size();
        if (request_.details) {
            levels.push_back(detail_grouping());
        }
        section_.applications = analysis::make_rows(profile_, section_.columns, levels);
        prune(section_.applications, named_levels);
    }

    /// Drops the symbols that are too small, and whatever has none left.
    void prune(std::vector<ReportRow>& rows, size_t levels) const {
        for (ReportRow& row : rows) {
            if (levels > 1) {
                prune(row.children, levels - 1);
            } else {
                std::ranges::sort(row.children, {}, &ReportRow::address);
            }
        }
        std::erase_if(rows, [&](const ReportRow& row) {
            return levels > 1 ? row.children.empty()
                              : is_too_small(row.cells, section_.totals) || !is_entry(row);
        });
    }

    Grouping detail_grouping() const {
        return {.line = request_.debug_info, .address = true, .inlined = request_.inline_frames};
    }

    bool is_entry(const ReportRow& row) const {
        return request_.entries.accept([&](const std::string& pattern) {
            return matches_function(pattern, profile_.functions()[row.place.function]);
        });
    }

    void make_graph() {
        std::vector<CallGraphEntry>& graph = section_.graph;
        // XML hangs the calls on its symbols.
        graph = make_call_graph(profile_, section_.columns,
                                request_.inline_frames && request_.format != Format::xml);
        std::erase_if(graph, [&](const CallGraphEntry& entry) {
            return is_too_small(entry.total, section_.totals) || !is_entry(entry.row);
        });
        if (request_.debug_info) {
            for (CallGraphEntry& entry : graph) {
                add_first_lines(profile_, {&entry.row, 1});
            }
        }
        if (!request_.sort.empty() || request_.reverse) {
            const RowOrder order(profile_, request_.sort, request_.reverse);
            std::ranges::stable_sort(graph, std::cref(order), &CallGraphEntry::row);
        }
    }

    void make_tree() {
        const analysis::CallTree tree(profile_, section_.columns.front(), request_.inline_frames);
        section_.tree = request_.view == View::top_down ? top_down(tree, request_.threshold)
                                                        : bottom_up(tree, request_.threshold);
    }

    analysis::Profile& profile_;
    const Request& request_;
    const Grouping& grouping_;
    Section section_;
};

}  // namespace

bool has_several_applications(const analysis::Profile& profile) {
    ImageId seen = kNoImage;
    for (const analysis::Bucket& bucket : profile.buckets()) {
        const ImageId application = profile.application_of(bucket);
        if (profile.catalog()[application].kind == ImageKind::file) {
            if (seen != kNoImage && application != seen) {
                return true;
            }
            seen = application;
        }
    }
    return false;
}

bool has_kernel_code(const analysis::Profile& profile) {
    return std::ranges::any_of(profile.catalog().images(), is_kernel, &ImageInfo::kind);
}

Contents make_contents(analysis::Profile& profile, const Request& request) {
    Contents contents{profile, request, grouping_for(profile, request)};
    analysis::Separation separation = request.separation;
    if (request.format == Format::xml) {
        separation.process = separation.thread = false;  // They are elements there.
    }
    analysis::Columns columns = make_columns(profile, separation);
    // Waits and work have few functions in common.
    const bool has_waits = std::ranges::any_of(columns, [&](const analysis::Column& column) {
        return profile.catalog()[column.event].off_cpu;
    });
    if (request.format == Format::xml || (request.format == Format::text && !request.is_tree() &&
                                          !(has_waits && request.style.columns != 0))) {
        contents.sections.push_back(SectionMaker(contents, std::move(columns)).make());
    } else {
        for (analysis::Column& column : columns) {
            analysis::Columns alone;
            alone.push_back(std::move(column));
            contents.sections.push_back(SectionMaker(contents, std::move(alone)).make());
        }
    }
    contents.trust = assess(profile, request.shows_lines());
    return contents;
}

ReportRow function_row(const Contents& contents, analysis::FunctionId function) {
    ReportRow row = row_of_function(contents.profile, function);
    if (contents.request.debug_info) {
        add_first_lines(contents.profile, {&row, 1});
    }
    return row;
}

ReportRow detail_row(const ReportRow& row, ReportRow detail) {
    detail.application = row.application;
    detail.place.function = row.place.function;
    detail.cpu = row.cpu;
    detail.owner = row.owner;
    detail.step = row.step;
    return detail;
}

uint64_t count_of(const analysis::Profile& profile, EventId event) {
    const uint64_t fixed = profile.fixed_period(event);
    const analysis::Weight total = profile.total(event);
    return fixed != 0 || total.empty() ? fixed : total.period / total.samples;
}

std::string_view image_label(const analysis::Profile& profile, ImageId image, const Style& style) {
    return style.long_filenames ? profile.catalog()[image].path
                                : profile.functions().image_name(image);
}

std::vector<analysis::TrustLine> trust_lines(const analysis::Profile& profile,
                                             const analysis::Trust& trust, const Style& style) {
    constexpr size_t kFewImages = 3;
    return describe(trust, profile, style.every_image ? SIZE_MAX : kFewImages);
}

}  // namespace dcprof::report
