// SPDX-License-Identifier: GPL-2.0-or-later
// A column for each part of a grouping.
#include "base/calendar.h"
#include "report/text_line.h"

namespace dcprof::report {

std::string symbol_label(const analysis::Function& function) {
    return function.inlined ? function.name + " (inlined)" : function.name;
}

std::vector<NameColumn> name_columns(const Contents& contents, bool with_lines) {
    using analysis::ReportRow;
    constexpr size_t kThreadWidth = 17;
    const analysis::Grouping& by = contents.grouping;
    const analysis::Profile& profile = contents.profile;
    const Style& style = contents.request.style;
    const bool on_terminal = style.columns != 0;
    // clang-format off
    std::vector<NameColumn> columns = {
        {by.cpu, "cpu", 5,
         [](const ReportRow& row) { return std::to_string(row.cpu); }},
        {by.cgroup, "cgroup", 2 * kNameWidth,
         [](const ReportRow& row) { return row.owner->cgroup; }},
        {by.process || by.thread, "pid", kCountWidth,
         [](const ReportRow& row) { return std::to_string(row.owner->pid); }},
        {by.process, on_terminal ? "process" : "process name", kThreadWidth,
         [](const ReportRow& row) { return row.owner->process; }},
        {by.thread, "tid", kCountWidth,
         [](const ReportRow& row) { return std::to_string(row.owner->tid); }},
        {by.thread || by.thread_name, on_terminal ? "thread" : "thread name", kThreadWidth,
         [](const ReportRow& row) { return row.owner->thread; }},
        {with_lines, on_terminal ? "line" : "linenr info", kSourceWidth,
         [&, on_terminal](const ReportRow& row) {
             return on_terminal && row.place.line == 0 ? "-" : source_label(profile, row.place, style);
         }},
        {by.image, on_terminal ? "image" : "image name", kNameWidth,
         [&](const ReportRow& row) { return std::string(image_label(profile, row.image, style)); }},
        {by.application, on_terminal ? "app" : "app name", kNameWidth,
         [&](const ReportRow& row) {
             return std::string(image_label(profile, row.application, style));
         }},
        {by.symbol, on_terminal ? "function" : "symbol name", 0,
         [&](const ReportRow& row) { return symbol_label(profile.functions()[row.place.function]); }},
        {on_terminal && by.process && !by.symbol, "command", 0,
         [](const ReportRow& row) { return row.owner->arguments; }},
    };
    // clang-format on
    for (size_t i = by.labels.size(); i-- > 0;) {
        const auto value = [i](const ReportRow& row) {
            return row.owner->labels[i].empty() ? "-" : row.owner->labels[i];
        };
        columns.insert(columns.begin(), {true, by.labels[i], kNameWidth, value});
    }
    constexpr size_t kMomentWidth = 22;
    const auto moment = [&](const ReportRow& row) {
        return format_moment(row.step * profile.settings().step);
    };
    columns.insert(columns.begin(), {by.time, "from", kMomentWidth, moment});
    std::erase_if(columns, [](const NameColumn& column) { return !column.shown; });
    return columns;
}

}  // namespace dcprof::report
