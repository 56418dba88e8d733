// SPDX-License-Identifier: GPL-2.0-or-later
// The values of JSON and CSV.
#include "report/record.h"

#include <fmt/format.h>

namespace dcprof::report {
namespace {

void add_problems(Json& json, std::string_view key, const analysis::Profile& profile,
                  const std::vector<analysis::ImageProblem>& problems) {
    json.key(key).objects(problems, [&](const analysis::ImageProblem& problem) {
        const ImageInfo& image = profile.catalog()[problem.image];
        json.field("image", profile.functions().image_name(problem.image));
        json.field("path", image.path).field("build_id", image.build_id);
        if (problem.samples > 0) {
            json.field("samples", problem.samples);
        }
        json.field("reason", problem.reason.key).field("explanation", problem.reason.explanation);
        json.field("advice", problem.advice);
    });
}

}  // namespace

Record& Record::weight(const analysis::Weight& part, const analysis::Weight& whole,
                       const std::string& prefix) {
    field(prefix + "samples", part.samples).field(prefix + "period", part.period);
    return field(prefix + "percent", percent(part, whole));
}

void add_causes(Json& json, std::string_view key, const std::vector<analysis::Cause>& causes) {
    json.key(key).object([&] {
        for (const analysis::Cause& cause : causes) {
            json.field(cause.reason.key, cause.count);
        }
    });
}

void add_span(Json& json, const analysis::Span& span) {
    json.field("start_unix_ns", null_if_empty(span.begin))
        .field("end_unix_ns", null_if_empty(span.end));
    json.field("covered_ns", span.covered);
}

void add_trust(Json& json, const analysis::Profile& profile, const analysis::Trust& trust) {
    const Catalog& catalog = profile.catalog();
    json.field("backend", catalog.first_session().backend);
    json.field("samples", trust.selected).field("recorded", trust.recorded);
    for (const auto& [key, causes] : {std::pair("lost", &trust.lost),
                                      {"unnamed", &trust.unnamed},
                                      {"truncated", &trust.truncated}}) {
        add_causes(json.field(key, causes->total), fmt::format("{}_by_cause", key), causes->causes);
    }
    json.field("lost_is_upper_bound", trust.lost_is_upper_bound).field("idle", trust.idle);
    json.field("throttled", catalog.total(Counter::throttled));
    add_causes(json, "incidents", trust.incidents);
    json.field("elapsed_ns", trust.elapsed).field("cpu_time_used_ns", trust.cpu_time_used);
    json.field("cpu_time_sampled_ns", trust.cpu_time_sampled);
    add_span(json, trust.span);
    json.key("multiplexed").objects(trust.multiplexed, [&](const auto& shared) {
        json.field("event", catalog[shared.event].name)
            .field("running_percent", shared.running_percent);
        json.field("scaled_period", shared.scaled_period);
    });
    add_problems(json, "unnamed_images", profile, trust.unnamed_images);
    add_problems(json, "images_without_lines", profile, trust.missing_sources);
    json.field("notes", trust.notes);
}

}  // namespace dcprof::report
