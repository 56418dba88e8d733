// SPDX-License-Identifier: GPL-2.0-or-later
// A report as one JSON object. Rows are written as they are made, a line each.
#include "report/formats.h"
#include "report/record.h"

namespace dcprof::report {
namespace {

class JsonSection {
public:
    JsonSection(const Contents& contents, const Section& section, Json& json)
        : contents_(contents),
          section_(section),
          total_(section.totals[0]),
          json_(json),
          record_(json) {}

    void write() {
        const Request& request = contents_.request;
        const analysis::Column& column = section_.columns.front();
        const Event& event = contents_.profile.catalog()[column.event];
        add_column(record_, "name", contents_, column);
        json_.field("samples", total_.samples).field("period", total_.period);
        json_.field("idle_period", contents_.profile.idle(column.event).period);
        json_.field("unit", event.counts_nanoseconds() || event.off_cpu ? "ns" : "events");
        json_.field("off_cpu", event.off_cpu);
        const auto add_item = [this](const auto& item) { this->add(item); };
        if (request.view == View::call_graph) {
            json_.key("rows").objects(section_.graph, add_item);
        } else {
            json_.key("rows").objects(section_.rows, add_item);
        }
        if (request.is_tree()) {
            json_.key("tree").objects(section_.tree, add_item);
        }
        if (request.view == View::applications && !request.merge_applications) {
            json_.key("applications")
                .objects(section_.applications, [&](const analysis::ReportRow& row) {
                    named(row, {.application = true}).weight(row.cells[0], total_);
                    add_children(row, "images", {.image = true});
                });
        }
    }

private:
    Record& named(const analysis::ReportRow& row, const analysis::Grouping& grouping) {
        add_names(record_, contents_, grouping, row);
        return record_;
    }

    Record& named(analysis::FunctionId function) {
        return named(function_row(contents_, function), contents_.grouping);
    }

    void add_children(const analysis::ReportRow& row, std::string_view key,
                      const analysis::Grouping& inner) {
        const analysis::Weight whole = contents_.request.global_percent ? total_ : row.cells[0];
        json_.key(key).objects(row.children, [&](const analysis::ReportRow& child) {
            named(child, inner).weight(child.cells[0], whole);
        });
    }

    void add(const analysis::ReportRow& row) {
        named(row, contents_.grouping).weight(row.cells[0], total_);
        if (const EventId event = section_.columns.front().event; contents_.shows_cpu(event)) {
            record_.cpu(contents_.meter.of(event, row.cells[0], row.step));
        }
        if (contents_.request.totals) {
            record_.weight(row.total[0], total_, "total_");
        }
        if (contents_.request.details) {
            add_children(row, "details", {.address = true});
        }
        if (contents_.request.accumulated) {
            record_.weight(so_far_ += row.cells[0], total_, "cumulative_");
        }
    }

    void add(const analysis::CallGraphEntry& entry) {
        const auto add_arc = [this](const analysis::Arc& arc) {
            named(arc.function).weight(arc.cells[0], total_);
        };
        add(entry.row);
        record_.weight(entry.total[0], total_, "total_");
        json_.key("callers").objects(entry.callers, add_arc);
        json_.key("callees").objects(entry.callees, add_arc);
    }

    void add(const analysis::TreeRow& row) {
        named(row.function)
            .field("depth", row.depth)
            .weight(row.self, total_)
            .weight(row.total, total_, "total_");
    }

    const Contents& contents_;
    const Section& section_;
    analysis::Weight total_;
    analysis::Weight so_far_;
    Json& json_;
    Record record_;
};

}  // namespace

void write_json(const Contents& contents, Output& out) {
    Json json(out);
    json.object([&] {
        add_trust(json, contents.profile, contents.trust);
        json.key("events").objects(contents.sections, [&](const Section& section) {
            JsonSection(contents, section, json).write();
        });
    });
}

}  // namespace dcprof::report
