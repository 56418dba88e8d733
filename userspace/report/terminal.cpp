// SPDX-License-Identifier: GPL-2.0-or-later
// The views of a report as a person at a terminal gets them: with times, and no wider than it is.
#include "base/text.h"
#include "report/formats.h"
#include "report/table.h"

namespace dcprof::report {
namespace {

using analysis::Cells;
using analysis::ReportRow;
using analysis::TreeRow;

class TerminalLayout {
public:
    TerminalLayout(const Contents& contents, const Section& section)
        : contents_(contents),
          request_(contents.request),
          section_(section),
          names_(name_columns(contents, request_.shows_lines() || section.shows_waiting_lines)) {
        if (request_.is_tree()) {
            names_.erase(names_.begin(), names_.end() - 1);
        }
    }

    void write(Output& out) {
        if (request_.show_address) {
            table_.add_column("address", true);
        }
        if (request_.totals || request_.is_tree()) {
            add_figure_titles("total");
        }
        add_figure_titles(request_.view == View::call_graph ? "share" : "self");
        if (request_.accumulated) {
            add_figure_titles("so far");
        }
        for (const analysis::Column& column : section_.columns) {
            if (contents_.shows_cpu(column.event)) {
                table_.add_column("CPU seconds", true);
                table_.add_column("cores", true);
            }
        }
        for (const NameColumn& column : std::span(names_).first(names_.size() - 1)) {
            table_.add_column(std::string(column.title), false);
        }
        add_rows();
        add_call_graph();
        add_tree();
        table_.write(names_.back().title, request_.style, out);
    }

private:
    const Event& event_of(size_t column) const {
        return contents_.profile.catalog()[section_.columns[column].event];
    }

    void add_figure_titles(const std::string& what) {
        const bool has_events = section_.columns.front().event != section_.columns.back().event;
        for (size_t column = 0; column < section_.columns.size(); ++column) {
            const Event& event = event_of(column);
            const std::string label(trim((has_events ? event.name + " " : "") +
                                         column_label(section_.columns[column])));
            table_.add_column(what, true);
            table_.add_column(!label.empty()                                ? label
                              : event.counts_nanoseconds() || event.off_cpu ? "time"
                                                                            : "samples",
                              true);
        }
    }

    void add_figures(const Cells& cells) {
        for (size_t column = 0; column < section_.columns.size(); ++column) {
            const double share = percent(cells[column], section_.totals[column]);
            const bool is_empty = cells[column].empty();
            cells_.push_back(
                {is_empty ? "-" : fmt::format("{:.2f}%", share), colour_of_share(share)});
            cells_.push_back({is_empty ? "-" : format_weight(event_of(column), cells[column])});
        }
    }

    /// `row` gives the names, and `cells` the figures.
    void add_row(const ReportRow& row, const Cells& cells, Table::Names last = {}) {
        if (request_.show_address) {
            cells_.push_back({fmt::format("{:x}", row.address)});
        }
        if (request_.totals) {
            add_figures(row.total);
        }
        add_figures(cells);
        if (request_.accumulated) {
            add_figures(last.guide.empty() ? so_far_ += cells : Cells());
        }
        for (size_t column = 0; column < section_.columns.size(); ++column) {
            if (const EventId event = section_.columns[column].event; contents_.shows_cpu(event)) {
                const auto use = contents_.meter.of(event, cells[column], row.step);
                cells_.push_back({format_figure(use.seconds)});
                cells_.push_back({format_figure(use.cores)});
            }
        }
        for (const NameColumn& column : std::span(names_).first(names_.size() - 1)) {
            cells_.push_back({column.text(row), Colour::faint});
        }
        const analysis::Function& function = contents_.profile.functions()[row.place.function];
        last.names = {contents_.grouping.symbol ? function.name : names_.back().text(row)};
        last.remark = last.remark.empty() && function.inlined ? " (inlined)" : last.remark;
        table_.add_row(std::exchange(cells_, {}), std::move(last));
    }

    void add_rows() {
        for (const ReportRow& row : section_.rows) {
            add_row(row, row.cells);
            for (const ReportRow& detail : row.children) {
                add_row(detail_row(row, detail), detail.cells,
                        {.guide = "  ", .colour = Colour::faint});
            }
        }
    }

    void add_call_graph() {
        for (const analysis::CallGraphEntry& entry : section_.graph) {
            for (auto arc = entry.callers.rbegin(); arc != entry.callers.rend(); ++arc) {
                add_row(function_row(contents_, arc->function), arc->cells,
                        {arc == entry.callers.rbegin() ? "┌─ " : "├─ "});
            }
            add_row(entry.row, entry.total, {.colour = Colour::bold});
            if (!entry.row.cells.empty()) {
                add_row(entry.row, entry.row.cells,
                        {entry.callees.empty() ? "└─ " : "├─ ", {}, " (self)"});
            }
            for (const analysis::Arc& arc : entry.callees) {
                add_row(function_row(contents_, arc.function), arc.cells,
                        {&arc == &entry.callees.back() ? "└─ " : "├─ "});
            }
            table_.add_row({}, {});
        }
    }

    /// A function whose samples all lie in one other shares its row with that one. An only child
    /// stands below its parent, so that deep stacks stay in view.
    void add_tree() {
        const std::vector<TreeRow>& rows = section_.tree;
        std::vector<bool> has_next_sibling(rows.size());
        std::vector<bool> seen;  // By depth, on the way back.
        for (size_t index = rows.size(); index-- > 0;) {
            seen.resize(rows[index].depth + 1);
            has_next_sibling[index] = seen.back();
            seen.back() = true;
        }
        const bool is_upward = request_.view == View::bottom_up;
        std::vector<std::string> guides{""};  // By depth.
        for (size_t index = 0; index < rows.size(); ++index) {
            const uint32_t depth = rows[index].depth;
            const bool is_only =
                !has_next_sibling[index] && (index == 0 || rows[index - 1].depth < depth);
            Table::Names last{.guide = guides[depth], .link = is_upward ? " ‹ " : " › "};
            std::string below = last.guide;
            if (depth > 0) {
                last.guide += is_only                   ? last.link.substr(1)
                              : has_next_sibling[index] ? "├─ "
                                                        : "└─ ";
                below += is_only ? "" : has_next_sibling[index] ? "│  " : "   ";
            }
            for (;; ++index) {
                last.names.push_back(
                    contents_.profile.functions().frame_name(rows[index].function));
                if ((is_upward && depth == 0) || index + 1 == rows.size() ||
                    rows[index + 1].depth <= rows[index].depth ||
                    rows[index + 1].total != rows[index].total) {
                    break;
                }
            }
            guides.resize(rows[index].depth + 1);
            guides.push_back(std::move(below));
            for (const analysis::Weight& weight : {rows[index].total, rows[index].self}) {
                Cells cells;
                cells.add(0, weight);
                add_figures(cells);
            }
            table_.add_row(std::exchange(cells_, {}), std::move(last));
        }
    }

    const Contents& contents_;
    const Request& request_;
    const Section& section_;
    std::vector<NameColumn> names_;
    Table table_;
    std::vector<Table::Cell> cells_;  ///< Of the row that is being made.
    Cells so_far_;
};

}  // namespace

void write_for_terminal(const Contents& contents, const Section& section, Output& out) {
    TerminalLayout(contents, section).write(out);
}

}  // namespace dcprof::report
