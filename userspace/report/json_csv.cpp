// SPDX-License-Identifier: GPL-2.0-or-later
// A report as one JSON object, or as one table of CSV in which every line has the same fields.
// Rows are written as they are made.
#include <algorithm>
#include <utility>

#include "base/calendar.h"
#include "report/formats.h"
#include "report/record.h"

namespace dcprof::report {
namespace {

using analysis::Grouping;
using analysis::ReportRow;

void add_owner(Record& record, const Grouping& by, const ReportRow& row) {
    if (by.cpu) {
        record.field("cpu", row.cpu);
    }
    for (size_t i = 0; i < by.labels.size(); ++i) {
        record.field("label:" + by.labels[i], row.owner->labels[i]);
    }
    if (by.cgroup) {
        record.field("cgroup", row.owner->cgroup);
    }
    if (by.process || by.thread) {
        record.field("pid", row.owner->pid).field("process", row.owner->process);
    }
    if (by.thread) {
        record.field("tid", row.owner->tid);
    }
    if (by.thread || by.thread_name) {
        record.field("thread", row.owner->thread);
    }
}

/// For a section of one column.
class SectionWriter {
public:
    SectionWriter(const Contents& contents, const Section& section)
        : contents_(contents), section_(section) {}

    void write_json(Json& json) {
        const Event& event = profile_.catalog()[column_.event];
        record_ = Record(json);
        add_column("name");
        json.field("samples", total_.samples).field("period", total_.period);
        json.field("idle_period", profile_.idle(column_.event).period);
        json.field("unit", event.counts_nanoseconds() || event.off_cpu ? "ns" : "events");
        json.field("off_cpu", event.off_cpu);
        if (request_.view == View::call_graph) {
            const auto add_arc = [&](const analysis::Arc& arc) {
                add_names(function_row(contents_, arc.function), by_).weight(arc.cells[0], total_);
            };
            json.key("rows").objects(section_.graph, [&](const analysis::CallGraphEntry& entry) {
                add_row(entry.row).weight(entry.total[0], total_, "total_");
                json.key("callers").objects(entry.callers, add_arc);
                json.key("callees").objects(entry.callees, add_arc);
            });
        } else {
            json.key("rows").objects(section_.rows, [&](const ReportRow& row) {
                add_row(row);
                if (request_.details) {
                    add_children(json.key("details"), row, {.address = true});
                }
            });
        }
        if (request_.is_tree()) {
            json.key("tree").objects(section_.tree, [&](const auto& row) { add_branch(row); });
        }
        if (request_.view == View::applications && !request_.merge_applications) {
            json.key("applications").objects(section_.applications, [&](const ReportRow& row) {
                add_names(row, {.application = true}).weight(row.cells[0], total_);
                add_children(json.key("images"), row, {.image = true});
            });
        }
    }

    /// They are those of a row that has nothing in it.
    void write_csv_keys(Output& out) {
        const auto nobody = std::make_shared<analysis::Owner>();
        nobody->labels.resize(contents_.grouping.labels.size());
        const ReportRow nothing{.owner = nobody};
        begin_line();
        const Record& record = request_.view == View::call_graph ? add_relation(nothing, "", {})
                               : request_.is_tree()              ? add_branch({})
                                                                 : add_row(nothing);
        out.print("{}\n", record.keys());
    }

    void write_csv(Output& out) {
        const auto end_line = [&](const Record& record) {
            out.print("{}\n", record.values());
            begin_line();
        };
        begin_line();
        for (const ReportRow& row : section_.rows) {
            if (!request_.details) {
                end_line(add_row(row));
            }
            for (const ReportRow& detail : row.children) {
                end_line(add_row(detail_row(row, detail)));
            }
        }
        for (const analysis::CallGraphEntry& entry : section_.graph) {
            end_line(add_relation(entry.row, "self", {.cells = entry.row.cells}));
            end_line(add_relation(entry.row, "total", {.cells = entry.total}));
            for (const analysis::Arc& arc : entry.callers) {
                end_line(add_relation(entry.row, "caller", arc));
            }
            for (const analysis::Arc& arc : entry.callees) {
                end_line(add_relation(entry.row, "callee", arc));
            }
        }
        for (const analysis::TreeRow& row : section_.tree) {
            end_line(add_branch(row));
        }
    }

private:
    void begin_line() {
        record_ = {};
        add_column("event");
    }

    /// The event and, where they are kept apart, the CPU, process and thread.
    void add_column(std::string_view key) {
        record_.field(key, profile_.catalog()[column_.event].name);
        for (const auto& [name, number] :
             {std::pair("cpu", column_.cpu), {"pid", column_.pid}, {"tid", column_.tid}}) {
            if (number) {
                record_.field(name, *number);
            }
        }
    }

    /// What tells the row from others. In CSV the keys depend on the grouping alone.
    Record& add_names(const ReportRow& row, const Grouping& by) {
        const analysis::Function& function = profile_.functions()[row.place.function];
        const bool is_json = record_.is_json();
        if (by.time) {
            record_.field("time", format_moment(row.step * profile_.settings().step));
        }
        add_owner(record_, by, row);
        if (by.application) {
            record_.field("application", image_label(profile_, row.application, request_.style));
        }
        if (by.image) {
            record_.field("image", image_label(profile_, row.image, request_.style));
        }
        if (by.image && !by.symbol && is_json) {
            const ImageInfo& image = profile_.catalog()[row.image];
            record_.field("path", image.path).field("build_id", image.build_id);
        }
        if (by.symbol) {
            record_.field("symbol", function.name);
        }
        if (by.symbol && (is_json ? function.inlined : by.inlined || request_.view != View::rows)) {
            record_.field("inlined", function.inlined);
        }
        if (is_json && function.unnamed != Unnamed::named && function.image != kNoImage) {
            record_.field("unnamed", describe(function.unnamed).key);
        }
        if (request_.show_address && (by.symbol || by.address)) {
            record_.field("address", fmt::format("{:#x}", row.address));
        }
        if (request_.shows_lines() && (by.symbol || by.address)) {
            record_.field("file", profile_.functions()[row.place.file])
                .field("line", row.place.line);
        }
        return record_;
    }

    Record& add_row(const ReportRow& row) {
        add_names(row, by_).weight(row.cells[0], total_);
        if (request_.totals) {
            record_.weight(row.total[0], total_, "total_");
        }
        if (request_.accumulated) {
            record_.weight(so_far_ += row.cells[0], total_, "cumulative_");
        }
        const auto shows_cpu = [this](const Section& section) {
            return contents_.shows_cpu(section.columns.front().event);
        };
        if (record_.is_json() ? shows_cpu(section_)
                              : std::ranges::any_of(contents_.sections, shows_cpu)) {
            record_.cpu(contents_.meter.of(column_.event, row.cells[0], row.step));
        }
        return record_;
    }

    Record& add_branch(const analysis::TreeRow& row) {
        return add_names(function_row(contents_, row.function), by_)
            .field("depth", row.depth)
            .weight(row.self, total_)
            .weight(row.total, total_, "total_");
    }

    void add_children(Json& json, const ReportRow& row, const Grouping& by) {
        const analysis::Weight whole = request_.global_percent ? total_ : row.cells[0];
        json.objects(row.children, [&](const ReportRow& child) {
            add_names(child, by).weight(child.cells[0], whole);
        });
    }

    /// CSV cannot nest, so each figure of a call graph has a line.
    Record& add_relation(const ReportRow& row, std::string_view kind, const analysis::Arc& arc) {
        const analysis::Function& other = profile_.functions()[arc.function];
        return add_names(row, by_)
            .field("relation", kind)
            .field("other_image", arc.function == analysis::kNoFunction
                                      ? ""
                                      : image_label(profile_, other.image, request_.style))
            .field("other_symbol", other.name)
            .weight(arc.cells[0], total_);
    }

    const Contents& contents_;
    const Section& section_;
    const analysis::Profile& profile_ = contents_.profile;
    const Request& request_ = contents_.request;
    const Grouping& by_ = contents_.grouping;
    const analysis::Column& column_ = section_.columns.front();
    const analysis::Weight total_ = column_.total;
    analysis::Weight so_far_;
    Record record_;
};

}  // namespace

void write_json(const Contents& contents, Output& out) {
    Json json(out);
    json.object([&] {
        add_trust(json, contents.profile, contents.trust);
        json.key("events").objects(contents.sections, [&](const Section& section) {
            SectionWriter(contents, section).write_json(json);
        });
    });
}

void write_csv(const Contents& contents, Output& out) {
    bool needs_keys = contents.request.style.header;
    for (const Section& section : contents.sections) {
        // A column without samples has no CPU or thread either, and so lacks those keys.
        if (section.totals.empty() && &section != &contents.sections.back()) {
            continue;
        }
        SectionWriter writer(contents, section);
        if (std::exchange(needs_keys, false)) {
            writer.write_csv_keys(out);
        }
        writer.write_csv(out);
    }
}

}  // namespace dcprof::report
