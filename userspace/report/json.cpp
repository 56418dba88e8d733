// SPDX-License-Identifier: GPL-2.0-or-later
// A report as one JSON object. Rows are written as they are made, a line each.
#include "report/formats.h"
#include "report/record.h"

namespace dcprof::report {
namespace {

class JsonSection {
public:
    JsonSection(const Contents& contents, const Section& section, Output& out)
        : contents_(contents), section_(section), total_(section.totals[0]), out_(out) {}

    void write() {
        const Request& request = contents_.request;
        const analysis::Column& column = section_.columns.front();
        const Event& event = contents_.profile.catalog()[column.event];
        Record head(Format::json);
        add_column(head, "name", contents_, column);
        head.number("samples", total_.samples).number("period", total_.period);
        head.number("idle_period", contents_.profile.idle(column.event).period);
        head.text("unit", event.counts_nanoseconds || event.off_cpu ? "ns" : "events");
        out_.print("{{{}", head.truth("off_cpu", event.off_cpu).values());
        if (request.view == View::call_graph) {
            write_array("rows", section_.graph);
        } else {
            write_array("rows", section_.rows);
        }
        if (request.is_tree()) {
            write_array("tree", section_.tree);
        }
        if (request.view == View::applications && !request.merge_applications) {
            out_.print(",\n\"applications\": {}",
                       json_array(section_.applications,
                                  [&](const analysis::Row& row) { return application(row); }));
        }
        out_.write("}");
    }

private:
    template <typename Item>
    void write_array(std::string_view key, const std::vector<Item>& items) {
        out_.print(",\n\"{}\": [", key);
        for (const Item& item : items) {
            out_.write(&item == items.data() ? "\n" : ",\n");
            out_.write(record_of(item).object());
        }
        out_.write("]");
    }

    Record named(const analysis::Row& row, const analysis::Grouping& grouping) const {
        Record record(Format::json);
        add_names(record, contents_, grouping, row);
        return record;
    }

    Record with_children(const analysis::Row& row, const analysis::Grouping& grouping,
                         std::string_view key, const analysis::Grouping& inner) const {
        Record record = named(row, grouping);
        record.weight(row.cells[0], total_);
        const analysis::Weight whole = contents_.request.global_percent ? total_ : row.cells[0];
        const auto child_record = [&](const analysis::Row& child) {
            return named(child, inner).weight(child.cells[0], whole);
        };
        return key.empty() ? record : record.raw(key, json_array(row.children, child_record, true));
    }

    Record application(const analysis::Row& row) const {
        return with_children(row, {.application = true}, "images", {.image = true});
    }

    Record record_of(const analysis::Row& row) {
        Record record = with_children(
            row, contents_.grouping, contents_.request.details ? "details" : "", {.address = true});
        if (contents_.request.accumulated) {
            record.weight(so_far_ += row.cells[0], total_, "cumulative_");
        }
        return record;
    }

    Record record_of(const analysis::CallGraphEntry& entry) {
        const auto arc_record = [&](const analysis::Arc& arc) {
            return named(function_row(contents_, arc.function), contents_.grouping)
                .weight(arc.cells[0], total_);
        };
        return record_of(entry.row)
            .weight(entry.total[0], total_, "total_")
            .raw("callers", json_array(entry.callers, arc_record, true))
            .raw("callees", json_array(entry.callees, arc_record, true));
    }

    Record record_of(const analysis::TreeRow& row) const {
        return named(function_row(contents_, row.function), contents_.grouping)
            .number("depth", row.depth)
            .weight(row.self, total_)
            .weight(row.total, total_, "total_");
    }

    const Contents& contents_;
    const Section& section_;
    analysis::Weight total_;
    analysis::Weight so_far_;
    Output& out_;
};

}  // namespace

void write_json(const Contents& contents, Output& out) {
    Record head(Format::json);
    add_trust(head, contents.profile, contents.trust);
    out.print("{{{},\n\"events\": [", head.values());
    for (const Section& section : contents.sections) {
        out.write(&section == contents.sections.data() ? "\n" : ",\n");
        JsonSection(contents, section, out).write();
    }
    out.write("]}\n");
}

}  // namespace dcprof::report
