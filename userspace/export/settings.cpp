// SPDX-License-Identifier: GPL-2.0-or-later
// The defaults of an export, and the names that all formats give to the same things.
#include "export/settings.h"

#include <fmt/format.h>

#include <map>

#include "base/calendar.h"
#include "base/text.h"

namespace dcprof::exports {
namespace {

/// "cycles/" for "cpu_core/cycles/" and "cpu_atom/cycles/".
std::string_view without_core_type(std::string_view name) {
    const bool names_core = name.starts_with("cpu_") || name.starts_with("armv");
    return names_core ? name.substr(name.find('/') + 1) : name;
}

}  // namespace

std::vector<EventId> leading_events(const analysis::Profile& profile) {
    std::vector<EventId> events = profile.events();
    if (events.empty()) {
        return events;
    }
    const auto sampled =
        std::ranges::find_if(events, [&](EventId event) { return !profile.total(event).empty(); });
    const auto name_of = [&](EventId id) { return without_core_type(profile.catalog()[id].name); };
    const std::string_view name = name_of(sampled == events.end() ? events.front() : *sampled);
    std::erase_if(events, [&](EventId event) { return name_of(event) != name; });
    return events;
}

std::string event_names(const Catalog& catalog, const std::vector<EventId>& events) {
    std::vector<std::string> names;
    names.reserve(events.size());
    for (const EventId event : events) {
        names.push_back(catalog[event].name);
    }
    return join(names, " + ");
}

bool counts_time(const Catalog& catalog, const Settings& settings) {
    return settings.measure == Measure::period &&
           std::ranges::all_of(settings.events,
                               [&](EventId event) { return catalog[event].counts_nanoseconds(); });
}

std::string program_title(const analysis::Profile& profile) {
    const Catalog& catalog = profile.catalog();
    std::vector<uint64_t> by_task(catalog.tasks().size());
    for (const analysis::Bucket& bucket : profile.buckets()) {
        by_task[index_of(bucket.task)] += bucket.weight.samples;
    }
    std::map<std::string, uint64_t> by_program;
    for (size_t index = 0; index < by_task.size(); ++index) {
        if (by_task[index] > 0) {
            by_program[process_name(catalog, catalog[static_cast<TaskId>(index)])] +=
                by_task[index];
        }
    }
    if (by_program.empty()) {
        return "Profile";
    }
    const std::string& first = std::ranges::max_element(by_program, {}, [](const auto& entry) {
                                   return entry.second;
                               })->first;
    const size_t others = by_program.size() - 1;
    return others == 0
               ? first
               : fmt::format("{} and {} other program{}", first, others, others > 1 ? "s" : "");
}

std::string command_title(const Catalog& catalog) {
    const std::vector<std::string>& words = catalog.first_session().command_line;
    if (words.empty()) {
        return {};
    }
    const auto dashes = std::ranges::find(words, "--");
    return join({dashes < words.end() - 1 ? dashes + 1 : words.begin(), words.end()}, " ");
}

std::string time_of(const analysis::Profile& profile) {
    const analysis::Span span = profile.span();
    const std::string length = "for " + format_duration(span.covered);
    return span.begin == 0 ? length : format_moment(span.begin) + ", " + length;
}

std::string thread_name(const Task& task) {
    return task.name.empty() ? "[unknown]" : printable(task.name);
}

std::string process_name(const Catalog& catalog, const Task& task) {
    const ImageInfo& program = catalog[task.executable];
    return program.kind == ImageKind::file ? printable(base_name(program.path)) : thread_name(task);
}

}  // namespace dcprof::exports
