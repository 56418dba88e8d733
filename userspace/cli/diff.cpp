// SPDX-License-Identifier: GPL-2.0-or-later
// dcprof diff.
#include "base/error.h"
#include "cli/commands.h"
#include "cli/results.h"
#include "cli/selection.h"
#include "report/comparison.h"

namespace dcprof::cli {
namespace {

/// The marked rises first, and then the largest of the others while they matter.
std::vector<const analysis::Change*> changes_to_blame(const analysis::Difference& difference,
                                                      bool shares) {
    constexpr size_t kMostBlamed = 5;
    constexpr double kLeastPartOfRise = 0.02;
    const double rise = difference.after.amount - difference.before.amount;
    std::vector<const analysis::Change*> blamed;
    for (const analysis::Change& change : difference.changes) {
        if (change.cost > 0 || (!shares && change.growth() > kLeastPartOfRise * rise)) {
            blamed.push_back(&change);
        }
    }
    std::stable_partition(blamed.begin(), blamed.end(),
                          [](const analysis::Change* change) { return change->cost > 0; });
    blamed.resize(std::min(blamed.size(), kMostBlamed));
    return blamed;
}

void tell_of_regression(const report::Compared& compared, const analysis::Difference& difference,
                        double limit, Console& console) {
    const std::string& event = compared.event_of(difference).name;
    const auto blamed = changes_to_blame(difference, compared.how.shares);
    const std::string most = blamed.empty() ? "" : "; most of all in " + blamed.front()->symbol;
    console.notice(
        compared.how.shares
            ? fmt::format("regression: shares of {} rose by {:.1f} points, which is above {}{}",
                          event, difference.cost, limit, most)
            : fmt::format("regression: {} rose by {:.1f}%, which is above {}%{}", event,
                          difference.percent_change(), limit, most));
    for (const analysis::Change* change : blamed) {
        console.notice("  " + describe_change(compared, difference, *change));
    }
}

/// Returns whether every event stayed within the limit.
bool passes_gate(const report::Compared& compared, double limit, Console& console) {
    bool passes = true;
    for (const analysis::Difference& difference : compared.differences) {
        if (difference.cost > limit) {
            tell_of_regression(compared, difference, limit, console);
            passes = false;
        } else if (!compared.how.shares && difference.resolution > limit &&
                   difference.percent_change() + difference.resolution > limit) {
            console.warning(fmt::format(
                "a rise of up to {:.0f}% in {} passes as noise, unless single functions stand out; "
                "{}",
                difference.resolution, compared.event_of(difference).name,
                difference.has_spread ? "give more recordings for each side"
                                      : "record longer or faster"));
        }
    }
    return passes;
}

/// Amounts mean nothing if one side counts what the other leaves out.
void check_modes(const report::Compared& compared, bool is_gate, Console& console) {
    for (const analysis::Difference& difference : compared.differences) {
        if (difference.modes_differ && !compared.how.shares) {
            const std::string complaint = fmt::format(
                "only one side counts {} in both user code and the kernel; record both alike, or "
                "give --shares",
                compared.event_of(difference).name);
            if (is_gate) {
                fail("{}", complaint);
            }
            console.warning(complaint);
        }
    }
}

}  // namespace

int run_diff(const Dialect& dialect, const Arguments& arguments, Console& console) {
    constexpr double kHighestLimit = 1e6;
    report::Request request;
    analysis::Comparison how;
    std::optional<double> limit;
    std::optional<double> threshold;
    std::string format;
    std::string output_file;
    bool no_header = false;
    bool no_pager = false;
    Options options(dialect.program,
                    "Compare two profiles function by function: dcprof diff BEFORE AFTER [SPEC...]",
                    "  dcprof diff dcprof.data.old dcprof.data\n"
                    "  dcprof diff main.data branch.data --fail-above 5\n"
                    "  dcprof diff { main-*.data } { branch-*.data } --fail-above 5\n"
                    "  dcprof diff dcprof.data { time:0-10s } { time:50s-60s }\n");
    options.percent("--fail-above", limit,
                    "Exit with 1 if the whole rose by more than this, and beyond noise",
                    kHighestLimit);
    options.flag("--shares", how.shares, "Judge shares, not amounts: for runs of unequal work");
    options.flag("--absolute", how.steady_machine,
                 "The machine is equally fast in all runs: allow the whole only sampling noise");
    options.percent("-t,--threshold,--percent-limit", threshold,
                    "Do not show functions that are smaller in both");
    options.flag("-f,--long-filenames", request.style.long_filenames, "Show whole paths");
    options.flag("-n,--no-header", no_header, "Leave out the headings");
    options.choice("--format", {"text", "json", "csv"}, format,
                   "The format (what the name after -o ends in, or text)");
    options.value("-o,--output-file,--output", "FILE", output_file, "Write to this file");
    options.flag("--no-pager", no_pager, "Do not use a pager on a terminal");
    Selection selection(options, dialect);
    selection.parse(arguments);
    selection.compare_first_two_words();
    request.threshold = threshold.value_or(0);
    request.format = format_for(format, output_file);
    if (request.format == report::Format::xml) {
        fail_usage("a comparison has no XML; name a .json or .csv file");
    }
    if (how.shares && how.steady_machine) {
        fail_usage("--shares and --absolute disagree");
    }
    selection.settings.by_run = true;
    selection.settings.by_thread = false;
    selection.detail.code = fleet::Detail::Code::functions;
    request.style.header = request.style.trust_in_header = !no_header;
    request.style.every_image = selection.verbose;
    request.style.columns = terminal_columns(output_file);

    const auto before = selection.read_side(0, console);
    const auto after = selection.read_side(1, console);
    const report::Compared compared(*before, *after, how, request);
    check_modes(compared, limit.has_value(), console);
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
