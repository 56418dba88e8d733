// SPDX-License-Identifier: GPL-2.0-or-later
// The values of JSON and CSV.
#include "report/record.h"

#include <fmt/format.h>

#include "base/quoting.h"

namespace dcprof::report {
namespace {

void add_owner(Record& record, const analysis::Grouping& by, const analysis::Row& row) {
    if (by.cpu) {
        record.number("cpu", row.cpu);
    }
    if (by.cgroup) {
        record.text("cgroup", row.owner->cgroup);
    }
    if (by.process || by.thread) {
        record.number("pid", row.owner->pid).text("process", row.owner->process);
    }
    if (by.thread) {
        record.number("tid", row.owner->tid);
    }
    if (by.thread || by.thread_name) {
        record.text("thread", row.owner->thread);
    }
}

std::string json_causes(const std::vector<analysis::Cause>& causes) {
    Record record(Format::json);
    for (const analysis::Cause& cause : causes) {
        record.number(cause.reason.key, cause.count);
    }
    return record.object();
}

std::string json_problems(const analysis::Profile& profile,
                          const std::vector<analysis::ImageProblem>& problems) {
    return json_array(problems, [&](const analysis::ImageProblem& problem) {
        const ImageInfo& image = profile.catalog()[problem.image];
        Record record(Format::json);
        record.text("image", profile.functions().image_name(problem.image));
        record.text("path", image.path).text("build_id", image.build_id);
        if (problem.samples > 0) {
            record.number("samples", problem.samples);
        }
        record.text("reason", problem.reason.key).text("explanation", problem.reason.explanation);
        return record.text("advice", problem.advice);
    });
}

}  // namespace

Record& Record::raw(std::string_view key, std::string_view value) {
    if (is_json_) {
        values_.append(values_.empty() ? "\"" : ", \"").append(key).append("\": ");
    } else {
        const std::string_view comma = keys_.empty() ? "" : ",";
        keys_.append(comma).append(key);
        values_ += comma;
    }
    values_ += value;
    return *this;
}

Record& Record::text(std::string_view key, std::string_view value) {
    return raw(key, is_json_ ? json_string(value) : csv_field(value));
}

Record& Record::texts(std::string_view key, const std::vector<std::string>& values) {
    std::string items;
    for (const std::string& value : values) {
        items += (items.empty() ? "" : ", ") + json_string(value);
    }
    return raw(key, "[" + items + "]");
}

Record& Record::number(std::string_view key, uint64_t value) {
    return raw(key, std::to_string(value));
}

Record& Record::real(std::string_view key, double value) {
    std::string digits = is_json_ ? fmt::format("{}", value) : fmt::format("{:.4f}", value);
    return raw(key, digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits);
}

Record& Record::truth(std::string_view key, bool value) {
    return raw(key, value ? "true" : "false");
}

Record& Record::weight(const analysis::Weight& part, const analysis::Weight& whole,
                       const std::string& prefix) {
    number(prefix + "samples", part.samples).number(prefix + "period", part.period);
    return real(prefix + "percent", percent(part, whole));
}

void add_column(Record& record, std::string_view key, const Contents& contents,
                const analysis::Column& column) {
    record.text(key, contents.profile.catalog()[column.event].name);
    for (const auto& [name, number] :
         {std::pair("cpu", column.cpu), {"pid", column.pid}, {"tid", column.tid}}) {
        if (number) {
            record.number(name, *number);
        }
    }
}

void add_names(Record& record, const Contents& contents, const analysis::Grouping& grouping,
               const analysis::Row& row) {
    const Request& request = contents.request;
    const analysis::Functions& functions = contents.profile.functions();
    const analysis::Function& function = functions[row.place.function];
    add_owner(record, grouping, row);
    if (grouping.application) {
        record.text("application", image_label(contents.profile, row.application, request.style));
    }
    if (grouping.image) {
        record.text("image", image_label(contents.profile, row.image, request.style));
    }
    if (grouping.image && !grouping.symbol && record.is_json()) {
        const ImageInfo& image = contents.profile.catalog()[row.image];
        record.text("path", image.path).text("build_id", image.build_id);
    }
    if (grouping.symbol) {
        record.text("symbol", function.name);
    }
    if (grouping.symbol &&
        (record.is_json() ? function.inlined : grouping.inlined || request.view != View::rows)) {
        record.truth("inlined", function.inlined);
    }
    if (record.is_json() && function.unnamed != Unnamed::named && function.image != kNoImage) {
        record.text("unnamed", describe(function.unnamed).key);
    }
    if (request.show_address && (grouping.symbol || grouping.address)) {
        record.text("address", fmt::format("{:#x}", row.address));
    }
    if (request.shows_lines() && (grouping.symbol || grouping.address)) {
        record.text("file", functions[row.place.file]).number("line", row.place.line);
    }
}

void add_span(Record& record, const analysis::Span& span) {
    for (const auto& [key, time] :
         {std::pair("start_unix_ns", span.begin), {"end_unix_ns", span.end}}) {
        record.raw(key, time != 0 ? std::to_string(time) : "null");
    }
    record.number("covered_ns", span.covered);
}

void add_trust(Record& record, const analysis::Profile& profile, const analysis::Trust& trust) {
    const Catalog& catalog = profile.catalog();
    record.text("backend", catalog.first_session().backend);
    record.number("samples", trust.selected).number("recorded", trust.recorded);
    for (const auto& [key, causes] : {std::pair("lost", &trust.lost),
                                      {"unnamed", &trust.unnamed},
                                      {"truncated", &trust.truncated}}) {
        record.number(key, causes->total);
        record.raw(fmt::format("{}_by_cause", key), json_causes(causes->causes));
    }
    record.truth("lost_is_upper_bound", trust.lost_is_upper_bound).number("idle", trust.idle);
    record.number("throttled", catalog.total(Counter::throttled));
    record.raw("incidents", json_causes(trust.incidents));
    for (const auto& [key, time] : {std::pair("elapsed_ns", trust.elapsed),
                                    {"cpu_time_used_ns", trust.cpu_time_used},
                                    {"cpu_time_sampled_ns", trust.cpu_time_sampled}}) {
        record.raw(key, time ? std::to_string(*time) : "null");
    }
    add_span(record, trust.span);
    record.raw("multiplexed", json_array(trust.multiplexed, [&](const auto& shared) {
                   Record event(Format::json);
                   event.text("event", catalog[shared.event].name);
                   event.real("running_percent", shared.running_percent);
                   return event.number("scaled_period", shared.scaled_period);
               }));
    record.raw("unnamed_images", json_problems(profile, trust.unnamed_images));
    record.raw("images_without_lines", json_problems(profile, trust.missing_sources));
    record.texts("notes", trust.notes);
}

}  // namespace dcprof::report
