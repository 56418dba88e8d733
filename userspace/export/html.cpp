// SPDX-License-Identifier: GPL-2.0-or-later
// One page that needs no network: the files of export/page around the profile.
#include "analysis/trust.h"
#include "base/json.h"
#include "export/formats.h"
#include "export/page_sources.h"
#include "export/page_stacks.h"
#include "export/page_times.h"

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

class PageWriter {
public:
    PageWriter(analysis::Profile& profile, const Settings& settings, Output& out)
        : profile_(profile),
          catalog_(profile.catalog()),
          settings_(settings),
          json_(out, Json::Text::printable),
          stacks_(profile, settings) {}

    void write_data() {
        json_.object([this] {
            json_.field("title", settings_.title);
            json_.field("byPeriod", settings_.measure == Measure::period);
            if (settings_.baseline != nullptr) {
                write_differences();
            } else {
                write_page_times(profile_, settings_, stacks_, json_);
            }
            stacks_.write(json_);
            write_page_sources(profile_, settings_, stacks_, json_);
            write_catalog();
            write_trust();
        });
    }

private:
    void write_differences();
    void write_catalog();
    void write_trust();

    analysis::Profile& profile_;
    const Catalog& catalog_;
    const Settings& settings_;
    Json json_;
    PageStacks stacks_;
};

/// One for each event, for page/comparison.js.
void PageWriter::write_differences() {
    auto headline = settings_.verdicts.headlines.begin();
    json_.key("differences").objects(settings_.verdicts.differences, [&](const auto& difference) {
        json_.field("headline", *headline++).field("significant", difference.significant);
        json_.field("modesDiffer", difference.modes_differ).field("runs", difference.runs);
        json_.key("amounts").tuple(difference.before.amount, difference.after.amount);
        json_.field("perSample", difference.per_sample);
        const analysis::NoiseLimits& limits = difference.limits;
        json_.key("limits").object([&] {
            json_.field("spread", limits.spread).field("sigma", limits.sigma);
            json_.field("change", limits.change).field("samples", limits.samples);
        });
        std::vector<uint32_t> changed;
        for (const analysis::Change& change : difference.changes) {
            if (change.significant) {
                changed.push_back(stacks_.frame_of(difference, change));
            }
        }
        json_.field("changed", changed);
    });
}

void PageWriter::write_catalog() {
    json_.key("tasks").array(catalog_.tasks(), [this](const Task& task) {
        json_.tuple(task.pid, task.tid, process_name(catalog_, task), thread_name(task));
    });
    json_.key("events").objects(settings_.events, [this](EventId id) {
        const Event& event = catalog_[id];
        json_.field("name", event.name).field("samples", profile_.total(id).samples);
        json_.field("isTime", event.counts_nanoseconds() || event.off_cpu);
        json_.field("isWait", event.off_cpu);
    });
    const Session& session = catalog_.first_session();
    json_.key("machine").tuple(time_of(profile_), session.host, session.kernel_release,
                               session.cpu_model);
}

/// Of a comparison, the counts are those of both profiles together.
void PageWriter::write_trust() {
    const analysis::Trust trust = analysis::assess(profile_);
    const bool is_compared = settings_.baseline != nullptr;
    const analysis::Trust earlier =
        is_compared ? analysis::assess(*settings_.baseline) : analysis::Trust{};
    json_.field("lostAtMost", trust.lost_is_upper_bound || earlier.lost_is_upper_bound);
    json_.field("lost", trust.lost.total + earlier.lost.total);
    json_.field("cut", trust.truncated.total + earlier.truncated.total);
    json_.field("unnamed", trust.unnamed.total + earlier.unnamed.total);
    json_.key("trust").array(
        is_compared ? settings_.verdicts.trust : describe(trust, profile_, kMostProblemImages),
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
    PageWriter(profile, settings, out).write_data();
    out.print("</script>\n<script>\n'use strict';\n{}</script>\n</html>\n", dcprof_page_script);
}

}  // namespace dcprof::exports
