// SPDX-License-Identifier: GPL-2.0-or-later
// dcprof diff.
#include "base/error.h"
#include "cli/commands.h"
#include "cli/report_options.h"
#include "cli/results.h"
#include "cli/values.h"
#include "report/comparison.h"

namespace dcprof::cli {
namespace {

/// Returns whether every event stayed within the limit.
bool passes_gate(const report::Compared& compared, double limit, Console& console) {
    bool passes = true;
    for (const analysis::Difference& difference : compared.differences) {
        const std::string& event = compared.profiles[1]->catalog()[difference.event].name;
        if (difference.cost > limit) {
            const auto worst =
                std::max_element(difference.changes.begin(), difference.changes.end(),
                                 [](const auto& a, const auto& b) { return a.cost < b.cost; });
            const bool is_shown = worst != difference.changes.end() && worst->cost > 0;
            console.notice(fmt::format("regression: {} rose by {:.1f}%, which is above {}%{}",
                                       event, difference.cost, limit,
                                       is_shown ? "; most of all in " + worst->symbol : ""));
            passes = false;
        } else if (difference.resolution >= 100 && !compared.how.absolute) {
            console.warning(
                fmt::format("one function has nearly all the samples of {}, so shares "
                            "cannot show that it got slower; use --absolute",
                            event));
        } else if (difference.resolution > limit) {
            console.warning(
                fmt::format("with these samples of {}, a regression of up to {:.0f}% in "
                            "the heaviest function passes as noise; record longer or faster",
                            event, difference.resolution));
        }
    }
    return passes;
}

}  // namespace

int run_diff(const Arguments& arguments, Console& console) {
    constexpr double kHighestLimit = 1e6;
    report::Request request;
    analysis::Comparison how;
    std::optional<double> limit;
    std::string format;
    std::string output_file;
    bool no_header = false;
    bool no_pager = false;
    Options options("dcprof diff",
                    "Compare two profiles function by function: dcprof diff BEFORE AFTER [SPEC...]",
                    "  dcprof diff dcprof.data.old dcprof.data\n"
                    "  dcprof diff main.data branch.data --fail-above 5\n"
                    "  dcprof diff dcprof.data { time:0-10s } { time:50s-60s }\n");
    options.value(
        "--fail-above", "PERCENT",
        [&](const std::string& text) { limit = parse_percent(text, kHighestLimit); },
        "Exit with 1 if the functions that rose beyond noise add more than this to the whole");
    options.flag("--absolute", how.absolute,
                 "Judge amounts, not shares: for the same work on an equally fast machine");
    options.value(
        "-t,--threshold", "PERCENT",
        [&](const std::string& text) { request.threshold = parse_percent(text); },
        "Do not show functions that are smaller in both");
    options.flag("-f,--long-filenames", request.style.long_filenames, "Show whole paths");
    options.flag("-n,--no-header", no_header, "Leave out the headings");
    options.choice("--format", {"text", "json", "csv"}, format, "The format (text)");
    options.value("-o,--output-file,--output", "FILE", output_file, "Write to this file");
    options.flag("--no-pager", no_pager, "Do not use a pager on a terminal");
    Selection selection(options);
    if (!selection.parse(arguments)) {
        return 0;
    }
    selection.compare_first_two_words();
    request.format = format_named(format);
    request.style.header = request.style.trust_in_header = !no_header;
    request.style.every_image = selection.verbose;

    const auto before = selection.read_side(0, console);
    const auto after = selection.read_side(1, console);
    const report::Compared compared(*before, *after, how, request);
    tell_unless_shown(compared.trust_lines(), request, console);
    try {
        Results results(output_file, request.format == report::Format::text && !no_pager && !limit);
        request.style.colour = results.colour();
        write_changes(compared, results.output());
        results.output().flush();
    } catch (const Error& error) {
        // A closed pipe does not open the gate.
        if (error.exit_status() != 0) {
            throw;
        }
    }
    return !limit || passes_gate(compared, *limit, console) ? 0 : Error::kFailed;
}

}  // namespace dcprof::cli
