// SPDX-License-Identifier: GPL-2.0-or-later
// dcprof report, and opreport.
#include "base/error.h"
#include "cli/commands.h"
#include "cli/report_options.h"
#include "cli/results.h"
#include "report/formats.h"

namespace dcprof::cli {
namespace {

int report_as(const std::string& name, const Arguments& arguments, Console& console) {
    const bool as_oprofile = name == "opreport";
    Options options(name, "Show where the samples of a recording or a perf.data fell.",
                    fmt::format("  {0}                      by application and image\n"
                                "  {0} -l                   by function\n"
                                "  {0} -c -i parse          the callers and callees of parse\n"
                                "  {0} --top-down perf.data a tree of calls\n"
                                "  {0} --group-by line app  the hottest lines of app\n"
                                "  {0} -l --format json     for scripts\n",
                                name));
    ReportOptions asked(options, as_oprofile);
    Selection selection(options, as_oprofile);
    if (!selection.parse(arguments)) {
        return 0;
    }
    report::Request request = asked.request(selection, console);
    const auto profile = selection.read(console);
    asked.follow_recording(*profile, request);
    const report::Contents contents = make_contents(*profile, request);

    if (request.format != report::Format::json &&
        (request.format != report::Format::text || !request.style.trust_in_header)) {
        for (const analysis::TrustLine& line :
             trust_lines(*profile, contents.trust, request.style)) {
            console.notice(line.text);
        }
    }
    Results results(asked.output_file, request.format == report::Format::text && !asked.no_pager);
    request.style.colour = results.colour();
    switch (request.format) {
    case report::Format::text:
        write_text(contents, results.output());
        break;
    case report::Format::json:
        write_json(contents, results.output());
        break;
    case report::Format::csv:
        write_csv(contents, results.output());
        break;
    case report::Format::xml:
        fail_usage("XML is not available");
    }
    results.output().flush();
    return 0;
}

}  // namespace

int run_report(const Arguments& arguments, Console& console) {
    return report_as("dcprof report", arguments, console);
}

int run_opreport(const Arguments& arguments, Console& console) {
    return report_as("opreport", arguments, console);
}

}  // namespace dcprof::cli
