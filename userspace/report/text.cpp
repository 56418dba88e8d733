// SPDX-License-Identifier: GPL-2.0-or-later
// opreport's layouts: the summary, the symbol table with its details, the call graph; and trees.
#include <algorithm>

#include "base/text.h"
#include "report/formats.h"
#include "report/text_line.h"

namespace dcprof::report {
namespace {

using analysis::Arc;
using analysis::Cells;
using analysis::FunctionId;
using analysis::ReportRow;

constexpr size_t kSummaryWidth = 17;
constexpr size_t kSecondsWidth = 13;

std::string summary_title(const analysis::Profile& profile, const Section& section,
                          const analysis::Column& column) {
    const Event& event = profile.catalog()[column.event];
    std::string name = printable(event.name);
    const std::string label = column_label(column);
    if (!label.empty()) {
        name = section.columns.front().event == section.columns.back().event ? label
                                                                             : label + " " + name;
    } else if (profile.fixed_period(column.event) != 0) {
        name += fmt::format(":{}", event.period);
    }
    return name.size() > kSummaryWidth ? printable(name.substr(0, kSummaryWidth - 3)) + "..."
                                       : name;
}

/// Applications, each with its images one tab in.
void write_summary(const Contents& contents, const Section& section, Output& out) {
    const Request& request = contents.request;
    std::string titles;
    std::string labels;
    for (const analysis::Column& column : section.columns) {
        titles +=
            fmt::format("{:>{}}|", summary_title(contents.profile, section, column), kSummaryWidth);
        labels += "  samples|      %|";
    }
    const auto write_heading = [&](std::string_view indent) {
        if (request.style.header) {
            out.print("{0}{1}\n{0}{2}\n{0}{3}\n", indent, titles, labels,
                      std::string(labels.size(), '-'));
        }
    };
    const auto write_row = [&](std::string_view indent, const ReportRow& row, const Cells& whole) {
        TextLine line(request.style);
        for (size_t column = 0; column < section.columns.size(); ++column) {
            line.field(fmt::format("{:>9}", row.cells[column].samples));
            line.share(percent(row.cells[column], whole[column]), 0);
        }
        out.write(indent);
        line.name(image_label(contents.profile, row.image, request.style)).end(out);
    };

    write_heading("");
    for (const ReportRow& application : section.applications) {
        write_row("", application, section.totals);
        const std::vector<ReportRow>& images = application.children;
        if (images.size() > 1 || (images.size() == 1 && images[0].image != application.image)) {
            write_heading("\t");
            for (const ReportRow& image : images) {
                write_row("\t", image, request.global_percent ? section.totals : application.cells);
            }
        }
    }
}

/// The layouts that have a column for each figure and name.
class TableLayout {
public:
    TableLayout(const Contents& contents, const Section& section, Output& out)
        : contents_(contents),
          request_(contents.request),
          functions_(contents.profile.functions()),
          section_(section),
          out_(out),
          line_(request_.style),
          names_of_functions_(functions_.size()) {}

    void write_rows() {
        write_heading();
        Cells so_far;
        for (const ReportRow& row : section_.rows) {
            for (size_t column = 0; request_.totals && column < section_.columns.size(); ++column) {
                line_.count(row.total[column].samples)
                    .share(percent(row.total[column], section_.totals[column]));
            }
            add_figures(row.address, row.cells, section_.totals, so_far);
            for (size_t column = 0; column < section_.columns.size(); ++column) {
                if (const EventId event = section_.columns[column].event;
                    contents_.shows_cpu(event)) {
                    const auto use = contents_.meter.of(event, row.cells[column], row.step);
                    line_.field(format_figure(use.seconds), kSecondsWidth);
                    line_.field(format_figure(use.cores), kCountWidth);
                }
            }
            line_.field(names(row)).end(out_);
            Cells details_so_far;
            for (const ReportRow& detail : row.children) {
                line_.indent(2);
                add_figures(detail.address, detail.cells, base_or(row.cells), details_so_far);
                if (request_.debug_info) {
                    line_.name(source_label(contents_.profile, detail.place, request_.style));
                }
                line_.end(out_);
            }
        }
    }

    void write_call_graph() {
        constexpr size_t kRuleLength = 79;
        const std::string rule = std::string(kRuleLength, '-') + '\n';
        write_heading();
        out_.write(rule);
        Cells so_far;
        for (const analysis::CallGraphEntry& entry : section_.graph) {
            const FunctionId function = entry.row.place.function;
            write_arcs({entry.callers.rbegin(), entry.callers.rend()});

            add_figures(entry.row.address, entry.row.cells, section_.totals, so_far);
            line_.field(names(function), 0, Colour::bold).end(out_);

            std::vector<Arc> arcs = entry.callees;
            const auto lighter = std::ranges::find_if(
                arcs, [&](const Arc& arc) { return arc.cells <= entry.row.cells; });
            const Arc& self = *arcs.insert(lighter, {function, entry.row.cells});
            write_arcs(arcs, &self);
            out_.write(rule);
        }
    }

    void write_tree() {
        // Deeper rows would leave the screen, so they tell their depth instead.
        constexpr size_t kDeepestIndent = 40;
        if (request_.style.header) {
            title("total", kCountWidth).title("%", kPercentWidth);
            title("self", kCountWidth).title("%", kPercentWidth);
            title("symbol name", 0).line_.end(out_);
        }
        for (const analysis::TreeRow& row : section_.tree) {
            line_.count(row.total.samples).share(percent(row.total, section_.totals[0]));
            line_.count(row.self.samples).share(percent(row.self, section_.totals[0]));
            line_.indent(2 * std::min<size_t>(row.depth, kDeepestIndent));
            if (row.depth > kDeepestIndent) {
                line_.field(fmt::format("({})", row.depth), 0, Colour::faint);
            }
            line_.name(symbol_label(functions_[row.function]));
            if (row.function != analysis::kTruncated) {
                const ReportRow named = function_row(contents_, row.function);
                const std::string where =
                    named.place.line == 0
                        ? ""
                        : " " + source_label(contents_.profile, named.place, request_.style);
                const auto image = image_label(contents_.profile, named.image, request_.style);
                line_.indent(1).name(fmt::format("({}{})", image, where), 0, Colour::faint);
            }
            line_.end(out_);
        }
    }

private:
    TableLayout& title(std::string_view text, size_t width) {
        line_.field(text, width, Colour::bold);
        return *this;
    }

    void write_heading() {
        if (!request_.style.header) {
            return;
        }
        for (size_t column = 0; request_.totals && column < section_.columns.size(); ++column) {
            title("total", kCountWidth).title("%", kPercentWidth);
        }
        add_figure_titles(line_, request_, section_.columns.size());
        for (const analysis::Column& column : section_.columns) {
            if (contents_.shows_cpu(column.event)) {
                title("CPU seconds", kSecondsWidth).title("cores", kCountWidth);
            }
        }
        for (const NameColumn& column : name_columns_) {
            title(column.title, column.width);
        }
        line_.end(out_);
    }

    void add_figures(uint64_t address, const Cells& cells, const Cells& whole, Cells& so_far) {
        if (request_.show_address) {
            line_.address(address);
        }
        if (request_.accumulated) {
            so_far += cells;
        }
        for (size_t column = 0; column < section_.columns.size(); ++column) {
            line_.count(cells[column].samples);
            if (request_.accumulated) {
                line_.count(so_far[column].samples, kRunningCountWidth);
            }
            line_.share(percent(cells[column], whole[column]));
            if (request_.accumulated) {
                line_.share(percent(so_far[column], whole[column]), kRunningPercentWidth);
            }
        }
    }

    void write_arcs(const std::vector<Arc>& arcs, const Arc* self = nullptr) {
        Cells sum;
        for (const Arc& arc : arcs) {
            sum += arc.cells;
        }
        Cells so_far;
        for (const Arc& arc : arcs) {
            line_.indent(2);
            add_figures(request_.show_address ? function_row(contents_, arc.function).address : 0,
                        arc.cells, base_or(sum), so_far);
            line_.field(names(arc.function));
            if (&arc == self) {
                line_.field("[self]");
            }
            line_.end(out_);
        }
    }

    const Cells& base_or(const Cells& nearer) const {
        return request_.global_percent ? section_.totals : nearer;
    }

    std::string names(const ReportRow& row) const {
        TextLine line({});
        for (const NameColumn& column : name_columns_) {
            line.name(column.text(row), column.width);
        }
        return line.text();
    }

    const std::string& names(FunctionId function) {
        std::string& text = names_of_functions_[index_of(function)];
        if (text.empty()) {
            text = names(function_row(contents_, function));
        }
        return text;
    }

    const Contents& contents_;
    const Request& request_;
    const analysis::Functions& functions_;
    const Section& section_;
    Output& out_;
    TextLine line_;
    std::vector<NameColumn> name_columns_ = name_columns(contents_, request_.shows_lines());
    std::vector<std::string> names_of_functions_;
};

}  // namespace

void write_text(const Contents& contents, Output& out) {
    const Request& request = contents.request;
    write_lines(heading_lines(contents.profile, contents.sections, contents.trust, request.style),
                request.style, out);
    const bool on_terminal = request.style.columns != 0;
    for (const Section& section : contents.sections) {
        if (on_terminal ? request.style.header || &section != contents.sections.data()
                        : contents.sections.size() > 1) {
            out.write("\n");
        }
        if (contents.sections.size() > 1) {
            const analysis::Column& column = section.columns.front();
            const std::string& event = contents.profile.catalog()[column.event].name;
            TextLine(request.style).name(trim(event + " " + column_label(column))).end(out);
        }
        if (on_terminal) {
            write_for_terminal(contents, section, out);
        } else if (request.view == View::applications) {
            write_summary(contents, section, out);
        } else if (request.view == View::rows) {
            TableLayout(contents, section, out).write_rows();
        } else if (request.view == View::call_graph) {
            TableLayout(contents, section, out).write_call_graph();
        } else {
            TableLayout(contents, section, out).write_tree();
        }
    }
}

}  // namespace dcprof::report
