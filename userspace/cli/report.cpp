// SPDX-License-Identifier: GPL-2.0-or-later
// dcprof report, and opreport.
#include "analysis/function_search.h"
#include "base/error.h"
#include "cli/commands.h"
#include "cli/report_options.h"
#include "cli/results.h"
#include "oprofile/xml.h"
#include "report/comparison.h"
#include "report/formats.h"

namespace dcprof::cli {

int run_report(const Dialect& dialect, const Arguments& arguments, Console& console) {
    const std::string& name = dialect.program;
    Options options(name, "Show where the samples of a recording or a perf.data fell.",
                    fmt::format("  {0}                      by application and image\n"
                                "  {0} -l                   by function\n"
                                "  {0} -l --children        with the totals of their callees\n"
                                "  {0} -c -i parse          the callers and callees of parse\n"
                                "  {0} --top-down perf.data a tree of calls\n"
                                "  {0} --group-by line app  the hottest lines of app\n"
                                "  {0} -l --format json     for scripts\n",
                                name));
    ReportOptions asked(options, dialect);
    bool wall = false;
    bool locks = false;
    options.flag("--wall", wall, "Where each thread's time went, running and waiting");
    options.flag("--locks", locks, "Each lock that was waited for, by whom, and who released it");
    Selection selection(options, dialect);
    options.value(
        "-C", "LIST",
        [&](const std::string& cpus) { selection.tagged_words.push_back("cpu:" + cpus); },
        "The same as --cpu");
    if (!selection.parse(arguments)) {
        return 0;
    }
    report::Request request = asked.request(selection, console);
    const auto open_results = [&](bool has_kernel_code) {
        const bool shows_addresses = request.show_address || request.format == report::Format::xml;
        auto results = std::make_unique<Results>(
            asked.output_file, request.format == report::Format::text && !asked.no_pager,
            shows_addresses && has_kernel_code);
        request.style.colour = results->colour();
        return results;
    };

    if (wall || locks) {
        if (wall == locks || asked.has_view() ||
            (request.format != report::Format::text && request.format != report::Format::json)) {
            fail_usage(
                "--wall and --locks are views of their own, as text or JSON; for other views "
                "write --event wall or --event wake-up");
        }
        selection.settings.by_thread = selection.settings.wall_clock = wall;
        selection.detail = {.threads = wall};
        const auto profile = selection.read(console);
        if (const uint64_t lost = profile->catalog().lost(); lost != 0) {
            console.warning(fmt::format("{} samples were lost, so some time is missing", lost));
        }
        const auto results = open_results(false);
        (wall ? report::write_wall_clock : report::write_locks)(*profile, request,
                                                                results->output());
        results->output().flush();
        return 0;
    }
    if (selection.is_comparison()) {
        const auto before = selection.read_side(0, console);
        const auto after = selection.read_side(1, console);
        const bool by_application =
            !request.merge_applications &&
            (report::has_several_applications(*before) || report::has_several_applications(*after));
        const report::Compared compared(
            *before, *after, {.by_application = by_application, .shares = true}, request);
        tell_unless_shown(compared.trust_lines(), request, console);
        const auto results =
            open_results(report::has_kernel_code(*before) || report::has_kernel_code(*after));
        (request.format == report::Format::text
             ? report::write_differential
             : report::write_changes)(compared, results->output());
        results->output().flush();
        return 0;
    }

    const auto profile = selection.read(console);
    if (!request.unlike.empty()) {
        tell_unless_shown(trust_lines(*profile, assess(*profile), request.style), request, console);
        const auto results = open_results(false);
        write_outliers(*profile, request, results->output());
        results->output().flush();
        return 0;
    }
    asked.follow_recording(*profile, request);
    allow_any_scope(*profile, request.entries.include);
    const report::Contents contents = make_contents(*profile, request);
    if (const auto& names = request.entries.include;
        !names.empty() && !names_a_function(*profile, names)) {
        console.warning(no_such_function(*profile, names.front()));
    }
    tell_unless_shown(trust_lines(*profile, contents.trust, request.style), request, console);
    const auto results = open_results(report::has_kernel_code(*profile));
    using enum report::Format;
    const auto write = request.format == text   ? report::write_text
                       : request.format == json ? report::write_json
                       : request.format == csv  ? report::write_csv
                                                : oprofile::write_xml;
    write(contents, results->output());
    results->output().flush();
    return 0;
}

}  // namespace dcprof::cli
