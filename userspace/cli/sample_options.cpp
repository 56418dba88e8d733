// SPDX-License-Identifier: GPL-2.0-or-later
// The options that select samples.

#include "analysis/specification.h"
#include "base/calendar.h"
#include "base/error.h"
#include "base/file.h"
#include "cli/input.h"
#include "cli/selection.h"
#include "fleet/address.h"

namespace dcprof::cli {
namespace {

void append_names(std::vector<std::string>& patterns, const std::string& list) {
    for (std::string& name : analysis::split_names(list)) {
        patterns.push_back(std::move(name));
    }
}

/// After -i, OProfile takes functions and perf takes its input. A bare word may be a function even
/// if a folder has its name.
bool is_meant_as_input(const std::string& value) {
    return value == "-" || fleet::is_url(value) || value.ends_with(".data") ||
           value.ends_with(".data.old") || is_input_file(value) ||
           (value.find('/') != std::string::npos && !list_folder(value).empty());
}

}  // namespace

void SampleOptions::declare(Options& options, Nanoseconds now) {
    const auto for_tag = [&](const char* names, const char* placeholder, const char* tag,
                             const char* help) {
        options.value(
            names, placeholder,
            [this, tag](const std::string& value) { tagged_words.push_back(tag + value); }, help);
    };
    for_tag("--input", "FILE", "input:", "The same as FILE; -i takes one too, as in perf");
    for_tag("--event", "LIST", "event:", "Only these events");
    for_tag("--pid", "LIST", "tgid:", "Only these processes");
    for_tag("--tid", "LIST", "tid:", "Only these threads");
    for_tag("--dsos", "LIST", "lib-image:", "Only samples in these images");
    for_tag("--comm,--comms", "LIST", "comm:", "Only threads with these names");
    for_tag("--cpu", "LIST", "cpu:", "Only these CPUs");
    for_tag("--cgroup", "LIST", "cgroup:", "Only these cgroups and those below them");
    for_tag("--time", "FROM-TO", "time:", "Only this time after the start, such as 1s-2.5s");
    const auto moment = [now](const std::string& text) { return parse_moment(text, now); };
    options.value("--since", "TIME", wall_clock.begin, moment,
                  "Only from this time on: '2026-03-01 14:30', 14:30 or '10m ago'");
    options.value("--until", "TIME", wall_clock.end, moment, "Only before this time");
    options.value(
        "-i,--include-symbols", "LIST",
        [this](const std::string& list) {
            if (is_meant_as_input(list)) {
                tagged_words.push_back("input:" + list);
            } else {
                append_names(symbols.include, list);
            }
        },
        "Only these functions");
    options.value(
        "-e,--exclude-symbols", "LIST",
        [this](const std::string& list) { append_names(symbols.exclude, list); },
        "Not these functions");
    options.value(
        "--focus", "FUNCTION", [this](const std::string& list) { append_names(focus, list); },
        "Only samples that have this function anywhere on their stack");
    options.flag("-x,--exclude-dependent", exclude_dependent,
                 "Leave out an application's samples in libraries and the kernel");
    options.flag("--idle", idle, "Keep the samples of CPUs that had nothing to do");
}

void SampleOptions::check() const {
    if (wall_clock.begin >= wall_clock.end) {
        fail_usage("--until must be later than --since");
    }
}

}  // namespace dcprof::cli
