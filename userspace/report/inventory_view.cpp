// SPDX-License-Identifier: GPL-2.0-or-later
// The output of dcprof info.
#include <array>
#include <set>

#include "base/calendar.h"
#include "base/text.h"
#include "report/formats.h"
#include "report/record.h"

namespace dcprof::report {
namespace {

using analysis::Cause;
using analysis::Inventory;

std::string_view architecture_key(Architecture architecture) {
    constexpr std::array<std::string_view, 5> kKeys{"unknown", "x86_64", "arm64", "i386", "arm"};
    return static_cast<size_t>(architecture) < kKeys.size()
               ? kKeys[static_cast<size_t>(architecture)]
               : kKeys[0];
}

std::string_view call_graph_key(CallGraph graph) {
    return graph == CallGraph::dwarf ? "dwarf" : graph == CallGraph::frame_pointers ? "fp" : "none";
}

/// Empty if not known.
std::string utc_date(Nanoseconds time) {
    return time == 0 ? "" : format_moment(time);
}

enum class Counted : uint8_t { losses, incidents };

std::vector<Cause> counter_totals(const Catalog& catalog, Counted which) {
    std::vector<Cause> totals;
    for (size_t number = 0; number <= static_cast<size_t>(Counter::other); number++) {
        const auto counter = static_cast<Counter>(number);
        const bool is_time = counter >= Counter::elapsed_ns && counter <= Counter::time_running_ns;
        if (!is_time && counter != Counter::losses_of_anyone &&
            is_loss(counter) == (which == Counted::losses) && catalog.total(counter) != 0) {
            totals.push_back({describe(counter), catalog.total(counter)});
        }
    }
    return totals;
}

/// Empty for an image that was found.
Reason problem_of(const ImageInfo& image) {
    const bool is_fine = image.problem == Unnamed::named || image.problem == Unnamed::no_symbol;
    return is_fine ? Reason{} : describe(image.problem);
}

void write_fact(Output& out, std::string_view label, std::string_view text) {
    if (!text.empty()) {
        out.print("{:<12}{}\n", label, printable(text));
    }
}

std::string machine_text(const Session& session) {
    std::vector<std::string> parts;
    if (session.architecture != Architecture::unknown) {
        parts.emplace_back(architecture_key(session.architecture));
    }
    if (session.cpu_count != 0) {
        parts.push_back(
            fmt::format("{} CPU{}", session.cpu_count, session.cpu_count == 1 ? "" : "s"));
    }
    if (!session.cpu_model.empty()) {
        parts.push_back(session.cpu_model);
    }
    return join(parts, ", ");
}

void write_session_text(const Inventory& inventory, const Session& session, Output& out) {
    write_fact(out, "Recorder",
               fmt::format("{} (back end: {})", session.producer, session.backend));
    write_fact(out, "Command", join(session.command_line, " "));
    const analysis::Span span = inventory.span_of(session);
    write_fact(out, "Started", utc_date(span.begin));
    write_fact(out, "Ended", utc_date(span.end));
    write_fact(out, "Host", session.host);
    write_fact(out, "Kernel", session.kernel_release);
    write_fact(out, "Machine", machine_text(session));
    write_fact(out, "Call graph", call_graph_key(session.call_graph));
    out.write("\n");
}

/// Each as KEY=VALUE, once.
std::vector<std::string> labels_of(const Catalog& catalog) {
    std::set<std::string> texts;
    for (const Labels& labels : catalog.labels()) {
        for (const Label& label : labels.all) {
            texts.insert(label.key + "=" + label.value);
        }
    }
    return {texts.begin(), texts.end()};
}

void write_totals_text(const Inventory& inventory, Output& out) {
    const Catalog& catalog = inventory.catalog();
    // A flight recorder counts time also for the samples that it has let go.
    const bool is_ring = catalog.total(Counter::aged_out) != 0;
    const Nanoseconds elapsed = catalog.total(Counter::elapsed_ns);
    for (const auto& [label, time] :
         {std::pair{"Duration", is_ring ? inventory.timeline().span().covered : elapsed},
          {"CPU time", is_ring ? 0 : catalog.total(Counter::cpu_time_used_ns)}}) {
        write_fact(out, label, time != 0 ? format_duration(time) : "");
    }
    const bool is_bound = catalog.total(Counter::losses_of_anyone) != 0;
    out.print("{:<12}{}\n", "Samples", inventory.samples());
    out.print("{:<12}{}\n", "Processes", inventory.process_count());
    out.print("{:<12}{}\n", "Threads", inventory.thread_count());
    out.print("{:<12}{}{}\n", "Lost", catalog.lost(), is_bound ? analysis::kUpperBoundRemark : "");
    for (const Cause& loss : counter_totals(catalog, Counted::losses)) {
        write_fact(out, "",
                   fmt::format("{}{}: {}", is_bound ? "at most " : "", loss.count,
                               loss.reason.explanation));
    }
    write_fact(out, "Labels", join(labels_of(catalog), " "));
    write_fact(out, "Cut stacks",
               inventory.truncated() != 0 ? std::to_string(inventory.truncated()) : "");
    write_fact(out, "AUX trace",
               inventory.aux_bytes() != 0 ? format_size(inventory.aux_bytes()) : "");
    for (const Cause& incident : counter_totals(catalog, Counted::incidents)) {
        write_fact(out, "Note", fmt::format("{} {}", incident.count, incident.reason.explanation));
    }
    for (const std::string& note : catalog.notes()) {
        write_fact(out, "Note", note);
    }
}

void write_tables_text(const Inventory& inventory, Output& out) {
    const Catalog& catalog = inventory.catalog();
    out.print("\n{:>10}  {:<16}  event\n", "samples", "rate");
    for (size_t index = 0; index < catalog.events().size(); index++) {
        const auto id = static_cast<EventId>(index);
        const Event& event = catalog[id];
        const std::string rate = event.frequency != 0 ? fmt::format("{} Hz", event.frequency)
                                 : event.period != 0  ? fmt::format("every {}", event.period)
                                                      : "-";
        out.print("{:>10}  {:<16}  {}{}\n", inventory.total(id).samples, rate,
                  printable(event.name),
                  event.group != 0 ? fmt::format(" (group {})", event.group) : "");
    }
    out.print("\n{:>10}  {:<40}  image\n", "samples", "build id");
    for (const auto& [id, samples] : inventory.images()) {
        const ImageInfo& image = catalog[id];
        const Reason problem = problem_of(image);
        out.print("{:>10}  {:<40}  {}{}\n", samples,
                  image.build_id.empty() ? "-" : printable(image.build_id), printable(image.path),
                  problem.key.empty() ? "" : fmt::format(" ({})", problem.explanation));
    }
}

void add_session(Json& json, const Session& session, const analysis::Span& span) {
    json.field("backend", session.backend)
        .field("recorder", session.producer)
        .field("command", session.command_line)
        .field("started", null_if_empty(utc_date(span.begin)))
        .field("ended", null_if_empty(utc_date(span.end)))
        .field("host", null_if_empty(session.host))
        .field("kernel", null_if_empty(session.kernel_release))
        .field("architecture", architecture_key(session.architecture))
        .field("cpus", null_if_empty(session.cpu_count))
        .field("cpu_model", null_if_empty(session.cpu_model))
        .field("call_graph", call_graph_key(session.call_graph));
}

}  // namespace

void write_inventory_text(const Inventory& inventory, Output& out) {
    for (const Session* session : inventory.sessions()) {
        write_session_text(inventory, *session, out);
    }
    write_totals_text(inventory, out);
    write_tables_text(inventory, out);
}

void write_inventory_json(const Inventory& inventory, Output& out) {
    const Catalog& catalog = inventory.catalog();
    Json json(out);
    json.object([&] {
        json.field("samples", inventory.samples()).field("lost", catalog.lost());
        add_causes(json, "lost_by_cause", counter_totals(catalog, Counted::losses));
        add_causes(json, "incidents", counter_totals(catalog, Counted::incidents));
        json.field("truncated", inventory.truncated())
            .field("processes", inventory.process_count())
            .field("threads", inventory.thread_count())
            .field("aux_bytes", inventory.aux_bytes())
            .field("lost_is_upper_bound", catalog.total(Counter::losses_of_anyone) != 0);
        add_span(json, inventory.timeline().span());
        json.field("elapsed_ns", null_if_empty(catalog.total(Counter::elapsed_ns)))
            .field("cpu_time_used_ns", null_if_empty(catalog.total(Counter::cpu_time_used_ns)))
            .field("notes", catalog.notes())
            .field("labels", labels_of(catalog));
        json.key("sessions").objects(inventory.sessions(), [&](const Session* session) {
            add_session(json, *session, inventory.span_of(*session));
        });
        size_t index = 0;
        json.key("events").objects(catalog.events(), [&](const Event& event) {
            const analysis::Weight total = inventory.total(static_cast<EventId>(index++));
            json.field("name", event.name)
                .field("samples", total.samples)
                .field("period", total.period)
                .field("frequency", null_if_empty(event.frequency))
                .field("count", null_if_empty(event.period))
                .field("group", null_if_empty(event.group));
        });
        json.key("images").objects(inventory.images(), [&](const Inventory::ImageTotal& total) {
            const ImageInfo& image = catalog[total.image];
            json.field("path", image.path)
                .field("build_id", null_if_empty(image.build_id))
                .field("samples", total.samples)
                .field("problem", null_if_empty(problem_of(image).key));
        });
    });
}

}  // namespace dcprof::report
