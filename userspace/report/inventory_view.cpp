// SPDX-License-Identifier: GPL-2.0-or-later
// The output of dcprof info.
#include "report/inventory_view.h"

#include <array>

#include "base/calendar.h"
#include "base/quoting.h"
#include "base/text.h"
#include "report/record.h"

namespace dcprof::report {
namespace {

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

struct CounterTotal {
    Reason reason;
    uint64_t amount = 0;
};

enum class Counted : uint8_t { losses, incidents };

std::vector<CounterTotal> counter_totals(const Catalog& catalog, Counted which) {
    std::vector<CounterTotal> totals;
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
    for (const CounterTotal& loss : counter_totals(catalog, Counted::losses)) {
        write_fact(out, "",
                   fmt::format("{}{}: {}", is_bound ? "at most " : "", loss.amount,
                               loss.reason.explanation));
    }
    write_fact(out, "Cut stacks",
               inventory.truncated() != 0 ? std::to_string(inventory.truncated()) : "");
    write_fact(out, "AUX trace",
               inventory.aux_bytes() != 0 ? format_size(inventory.aux_bytes()) : "");
    for (const CounterTotal& incident : counter_totals(catalog, Counted::incidents)) {
        write_fact(out, "Note", fmt::format("{} {}", incident.amount, incident.reason.explanation));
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

std::string string_or_null(std::string_view text) {
    return text.empty() ? "null" : json_string(text);
}

std::string number_or_null(uint64_t number) {
    return number == 0 ? "null" : std::to_string(number);
}

std::string object_of_counters(const Catalog& catalog, Counted which) {
    Record record(Format::json);
    for (const CounterTotal& total : counter_totals(catalog, which)) {
        record.number(total.reason.key, total.amount);
    }
    return record.object();
}

std::string session_object(const Inventory& inventory, const Session& session) {
    const analysis::Span span = inventory.span_of(session);
    return Record(Format::json)
        .text("backend", session.backend)
        .text("recorder", session.producer)
        .texts("command", session.command_line)
        .raw("started", string_or_null(utc_date(span.begin)))
        .raw("ended", string_or_null(utc_date(span.end)))
        .raw("host", string_or_null(session.host))
        .raw("kernel", string_or_null(session.kernel_release))
        .text("architecture", architecture_key(session.architecture))
        .raw("cpus", number_or_null(session.cpu_count))
        .raw("cpu_model", string_or_null(session.cpu_model))
        .text("call_graph", call_graph_key(session.call_graph))
        .object();
}

std::string event_object(const Event& event, Inventory::EventTotal total) {
    return Record(Format::json)
        .text("name", event.name)
        .number("samples", total.samples)
        .number("period", total.period)
        .raw("frequency", number_or_null(event.frequency))
        .raw("count", number_or_null(event.period))
        .raw("group", number_or_null(event.group))
        .object();
}

std::string image_object(const ImageInfo& image, uint64_t samples) {
    return Record(Format::json)
        .text("path", image.path)
        .raw("build_id", string_or_null(image.build_id))
        .number("samples", samples)
        .raw("problem", string_or_null(problem_of(image).key))
        .object();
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
    std::vector<std::string> sessions;
    for (const Session* session : inventory.sessions()) {
        sessions.push_back(session_object(inventory, *session));
    }
    std::vector<std::string> events;
    for (const Event& event : catalog.events()) {
        events.push_back(event_object(event, inventory.total(static_cast<EventId>(events.size()))));
    }
    std::vector<std::string> images;
    for (const auto& [id, samples] : inventory.images()) {
        images.push_back(image_object(catalog[id], samples));
    }

    out.print("{{\"samples\": {}, \"lost\": {}, \"lost_by_cause\": {}, \"incidents\": {},\n",
              inventory.samples(), catalog.lost(), object_of_counters(catalog, Counted::losses),
              object_of_counters(catalog, Counted::incidents));
    out.print(" \"truncated\": {}, \"processes\": {}, \"threads\": {}, \"aux_bytes\": {},\n",
              inventory.truncated(), inventory.process_count(), inventory.thread_count(),
              inventory.aux_bytes());
    Record more(Format::json);
    add_span(more.truth("lost_is_upper_bound", catalog.total(Counter::losses_of_anyone) != 0),
             inventory.timeline().span());
    out.print(" {},\n", more.values());
    out.print(" \"elapsed_ns\": {}, \"cpu_time_used_ns\": {}, {},\n",
              number_or_null(catalog.total(Counter::elapsed_ns)),
              number_or_null(catalog.total(Counter::cpu_time_used_ns)),
              Record(Format::json).texts("notes", catalog.notes()).values());
    out.print(" \"sessions\": [\n  {}],\n \"events\": [\n  {}],\n \"images\": [\n  {}]}}\n",
              join(sessions, ",\n  "), join(events, ",\n  "), join(images, ",\n  "));
}

}  // namespace dcprof::report
