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
using analysis::Row;
using analysis::RowOrder;

bool has_several_applications(const analysis::Profile& profile) {
    const std::vector<analysis::Bucket>& buckets = profile.buckets();
    return std::ranges::any_of(buckets, [&](const analysis::Bucket& bucket) {
        return profile.application_of(bucket) != profile.application_of(buckets.front());
    });
}

Grouping grouping_for(const analysis::Profile& profile, const Request& request) {
    if (request.view == View::applications) {
        return {.image = true};
    }
    Grouping grouping = request.grouping;
    const bool has_owner = grouping.process || grouping.thread || grouping.thread_name;
    // As in OProfile, a library's function has a row for each application that uses it.
    if (request.view == View::rows && request.format == Format::text && grouping.symbol &&
        !has_owner && !request.merge_applications && has_several_applications(profile)) {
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
        const bool is_json = request_.format == Format::json;
        if (request_.view == View::call_graph) {
            make_graph();
        } else if (request_.is_tree()) {
            make_tree();
        } else if (request_.view == View::applications && request_.format != Format::csv) {
            make_applications();
        }
        if (request_.view == View::rows || (is_json && request_.view != View::call_graph) ||
            (request_.view == View::applications && request_.format == Format::csv)) {
            make_rows();
        }
        return std::move(section_);
    }

private:
    bool is_too_small(const Cells& cells, const Cells& whole) const {
        return request_.threshold > 0 && cells.highest_percent(whole) < request_.threshold;
    }

    void cut_and_sort(std::vector<Row>& rows, const Cells& whole) const {
        std::erase_if(rows, [&](const Row& row) { return is_too_small(row.cells, whole); });
        const bool sorts_by_line = std::ranges::count(request_.sort, analysis::SortKey::line) > 0;
        if (grouping_.symbol && !grouping_.line && (request_.debug_info || sorts_by_line)) {
            add_first_lines(profile_, rows);
        }
        if (!request_.sort.empty() || request_.reverse) {
            RowOrder(profile_, request_.sort, request_.reverse).sort(rows);
        }
    }

    void make_applications() {
        constexpr std::array kLevels = {Grouping{.application = true}, Grouping{.image = true}};
        section_.applications =
            analysis::make_rows(profile_, section_.columns,
                                std::span(kLevels).last(request_.merge_applications ? 1 : 2));
        for (Row& row : section_.applications) {
            row.application = row.image = request_.merge_applications ? row.image : row.application;
            cut_and_sort(row.children, request_.global_percent ? section_.totals : row.cells);
        }
        cut_and_sort(section_.applications, section_.totals);
    }

    void make_rows() {
        const std::array levels = {
            grouping_, Grouping{.line = request_.debug_info, .address = true, .inlined = true}};
        section_.rows = analysis::make_rows(profile_, section_.columns,
                                            std::span(levels).first(request_.details ? 2 : 1));
        cut_and_sort(section_.rows, section_.totals);
        for (Row& row : section_.rows) {
            std::ranges::sort(row.children, {}, &Row::address);
        }
    }

    void make_graph() {
        std::vector<CallGraphEntry>& graph = section_.graph;
        graph = make_call_graph(profile_, section_.columns, request_.inline_frames);
        std::erase_if(graph, [&](const CallGraphEntry& entry) {
            const analysis::Function& function = profile_.functions()[entry.row.place.function];
            return is_too_small(entry.total, section_.totals) ||
                   !request_.entries.accept([&](const std::string& pattern) {
                       return matches_function(pattern, function);
                   });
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

Contents make_contents(analysis::Profile& profile, const Request& request) {
    Contents contents{profile, request, grouping_for(profile, request)};
    analysis::Columns columns = make_columns(profile, request.separation);
    if (request.format == Format::xml) {
        contents.sections.push_back({std::move(columns)});
    } else if (request.format == Format::text && !request.is_tree()) {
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

Row function_row(const Contents& contents, analysis::FunctionId function) {
    Row row = row_of_function(contents.profile, function);
    if (contents.request.debug_info) {
        add_first_lines(contents.profile, {&row, 1});
    }
    return row;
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
