// SPDX-License-Identifier: GPL-2.0-or-later
// A report as one table of CSV, in which every line has the same fields.
#include "report/formats.h"
#include "report/record.h"

namespace dcprof::report {
namespace {

class CsvSection {
public:
    CsvSection(const Contents& contents, const analysis::Column& column, Output& out)
        : contents_(contents), column_(column), out_(out) {}

    /// They are those of a row that has nothing in it.
    void write_keys() {
        const auto nobody = std::make_shared<analysis::Owner>();
        nobody->labels.resize(contents_.grouping.labels.size());
        const analysis::ReportRow nothing{.owner = nobody};
        const Record record = contents_.request.view == View::call_graph
                                  ? relation(nothing, "", analysis::kNoFunction, {})
                              : contents_.request.is_tree() ? branch({})
                                                            : flat(nothing);
        out_.print("{}\n", record.keys());
    }

    void write(const Section& section) {
        for (const analysis::ReportRow& row : section.rows) {
            if (!contents_.request.details) {
                put(flat(row));
            }
            for (analysis::ReportRow detail : row.children) {
                detail.application = row.application;
                detail.place.function = row.place.function;
                detail.owner = row.owner;
                detail.cpu = row.cpu;
                put(flat(detail));
            }
        }
        for (const analysis::CallGraphEntry& entry : section.graph) {
            put(relation(entry.row, "self", analysis::kNoFunction, entry.row.cells));
            put(relation(entry.row, "total", analysis::kNoFunction, entry.total));
            for (const analysis::Arc& arc : entry.callers) {
                put(relation(entry.row, "caller", arc.function, arc.cells));
            }
            for (const analysis::Arc& arc : entry.callees) {
                put(relation(entry.row, "callee", arc.function, arc.cells));
            }
        }
        for (const analysis::TreeRow& row : section.tree) {
            put(branch(row));
        }
    }

private:
    void put(const Record& record) { out_.print("{}\n", record.values()); }

    Record begin(const analysis::ReportRow& row) const {
        Record record;
        add_column(record, "event", contents_, column_);
        add_names(record, contents_, contents_.grouping, row);
        return record;
    }

    Record flat(const analysis::ReportRow& row) {
        Record record = begin(row);
        record.weight(row.cells[0], column_.total);
        if (contents_.request.totals) {
            record.weight(row.total[0], column_.total, "total_");
        }
        if (contents_.request.accumulated) {
            record.weight(so_far_ += row.cells[0], column_.total, "cumulative_");
        }
        if (std::ranges::any_of(contents_.sections, [this](const Section& section) {
                return contents_.shows_cpu(section.columns.front().event);
            })) {
            record.cpu(contents_.meter.of(column_.event, row.cells[0], row.step));
        }
        return record;
    }

    Record relation(const analysis::ReportRow& row, std::string_view kind,
                    analysis::FunctionId other_id, const analysis::Cells& cells) const {
        const analysis::Function& other = contents_.profile.functions()[other_id];
        const std::string_view image =
            other_id == analysis::kNoFunction
                ? ""
                : image_label(contents_.profile, other.image, contents_.request.style);
        return begin(row)
            .field("relation", kind)
            .field("other_image", image)
            .field("other_symbol", other.name)
            .weight(cells[0], column_.total);
    }

    Record branch(const analysis::TreeRow& row) const {
        return begin(function_row(contents_, row.function))
            .field("depth", row.depth)
            .weight(row.self, column_.total)
            .weight(row.total, column_.total, "total_");
    }

    const Contents& contents_;
    const analysis::Column& column_;
    analysis::Weight so_far_;
    Output& out_;
};

}  // namespace

void write_csv(const Contents& contents, Output& out) {
    bool needs_keys = contents.request.style.header;
    for (const Section& section : contents.sections) {
        const analysis::Column& column = section.columns.front();
        // A column without samples has no CPU or thread either, and so lacks those keys.
        if (column.total.empty() && &section != &contents.sections.back()) {
            continue;
        }
        CsvSection writer(contents, column, out);
        if (std::exchange(needs_keys, false)) {
            writer.write_keys();
        }
        writer.write(section);
    }
}

}  // namespace dcprof::report
