// SPDX-License-Identifier: GPL-2.0-or-later
// One page that needs no network: the files of export/page around the profile.
#include "analysis/trust.h"
#include "base/json.h"
#include "export/formats.h"
#include "export/page_data.h"

#define DCPROF_PAGE_FILE(name) ".incbin \"userspace/export/page/" name "\"\n"
// clang-format off
asm(".pushsection .rodata\n"
    "dcprof_page_style:\n" DCPROF_PAGE_FILE("page.css") ".byte 0\n"
    "dcprof_page_body:\n" DCPROF_PAGE_FILE("body.html") ".byte 0\n"
    "dcprof_page_script:\n"
        DCPROF_PAGE_FILE("digits.js") DCPROF_PAGE_FILE("format.js")
        DCPROF_PAGE_FILE("elements.js") DCPROF_PAGE_FILE("recording.js")
        DCPROF_PAGE_FILE("tree.js") DCPROF_PAGE_FILE("sums.js")
        DCPROF_PAGE_FILE("comparison.js") DCPROF_PAGE_FILE("boxes.js")
        DCPROF_PAGE_FILE("search.js") DCPROF_PAGE_FILE("flame.js")
        DCPROF_PAGE_FILE("timeline.js") DCPROF_PAGE_FILE("table.js")
        DCPROF_PAGE_FILE("functions.js") DCPROF_PAGE_FILE("details.js")
        DCPROF_PAGE_FILE("address.js") DCPROF_PAGE_FILE("main.js")
        ".byte 0\n"
    ".popsection");
// clang-format on
// Only the assembler knows their sizes.
extern "C" const char dcprof_page_style[], dcprof_page_body[], dcprof_page_script[];

namespace dcprof::exports {
namespace {

constexpr size_t kMostProblemImages = 10;

/// One for each event, for page/comparison.js.
void write_differences(const report::Compared& compared, FlameFrames& frames, Json& json) {
    json.key("differences").objects(compared.differences, [&](const auto& difference) {
        json.field("headline", describe_totals(compared, difference))
            .field("significant", difference.significant);
        json.field("modesDiffer", difference.modes_differ).field("runs", difference.runs);
        json.key("amounts").tuple(difference.before.amount, difference.after.amount);
        json.field("perSample", difference.per_sample);
        const analysis::NoiseLimits& limits = difference.limits;
        json.key("limits").object([&] {
            json.field("spread", limits.spread).field("sigma", limits.sigma);
            json.field("change", limits.change).field("samples", limits.samples);
        });
        std::vector<uint32_t> changed;
        for (const analysis::Change& change : difference.changes) {
            if (change.significant) {
                changed.push_back(frames.frame_of(difference, change));
            }
        }
        json.field("changed", changed);
    });
}

void write_catalog(const analysis::Profile& profile, const Settings& settings, Json& json) {
    const Catalog& catalog = profile.catalog();
    json.key("tasks").array(catalog.tasks(), [&](const Task& task) {
        json.tuple(task.pid, task.tid, process_name(catalog, task), thread_name(task));
    });
    json.key("events").objects(settings.events, [&](EventId id) {
        const Event& event = catalog[id];
        json.field("name", event.name).field("samples", profile.total(id).samples);
        json.field("isTime", event.counts_nanoseconds() || event.off_cpu);
        json.field("isWait", event.off_cpu);
    });
    const Session& session = catalog.first_session();
    json.key("machine").tuple(time_of(profile), session.host, session.kernel_release,
                              session.cpu_model);
}

/// Of a comparison, the counts are those of both profiles together.
void write_trust(analysis::Profile& profile, const report::Compared* compared, Json& json) {
    const analysis::Trust trust = analysis::assess(profile);
    const analysis::Trust earlier = compared != nullptr ? compared->trust[0] : analysis::Trust{};
    json.field("lostAtMost", trust.lost_is_upper_bound || earlier.lost_is_upper_bound);
    json.field("lost", trust.lost.total + earlier.lost.total);
    json.field("cut", trust.truncated.total + earlier.truncated.total);
    json.field("unnamed", trust.unnamed.total + earlier.unnamed.total);
    json.key("trust").array(compared != nullptr ? compared->trust_lines()
                                                : describe(trust, profile, kMostProblemImages),
                            [](const analysis::TrustLine& line) { return line.text; });
}

}  // namespace

void write_html(analysis::Profile& profile, const Settings& settings, Output& out) {
    out.print(R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>dcprof</title>
<style>{}</style>
{}<script id="data" type="application/json">)",
              dcprof_page_style, dcprof_page_body);
    FlameFrames frames(profile, settings);
    const PageStacks stacks(profile, settings, frames);
    Json json(out, Json::Text::printable);
    json.object([&] {
        json.field("title", settings.title).field("byPeriod", settings.measure == Measure::period);
        if (settings.compared != nullptr) {
            write_differences(*settings.compared, frames, json);
        } else {
            write_page_times(profile, settings, stacks, json);
        }
        stacks.write(json);
        write_page_sources(profile, settings, stacks, json);
        write_catalog(profile, settings, json);
        write_trust(profile, settings.compared, json);
    });
    out.print("</script>\n<script>\n'use strict';\n{}</script>\n</html>\n", dcprof_page_script);
}

}  // namespace dcprof::exports
