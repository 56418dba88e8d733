// SPDX-License-Identifier: GPL-2.0-or-later
// dcprof export: a profile in the format of another tool, or as a picture. And opgprof.
#include <unistd.h>

#include <array>

#include "analysis/trust.h"
#include "base/error.h"
#include "base/quoting.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/results.h"
#include "cli/selection.h"
#include "export/aux_trace.h"
#include "export/counts.h"
#include "export/formats.h"
#include "export/sample_spool.h"
#include "oprofile/programs.h"
#include "report/comparison.h"
#include "report/contents.h"

namespace dcprof::cli {
namespace {

struct ExportRequest {
    std::string format;
    std::string path;
    std::string weight;
    std::optional<uint32_t> stream;
    std::optional<double> threshold;
    bool no_source = false;
    bool no_internals = false;
    bool is_private = false;
    exports::Settings settings;
};

/// What a format is like, and which options mean something for it.
enum Trait : unsigned {
    kBinary = 1 << 0,
    kSingleSamples = 1 << 1,
    kOneCount = 1 << 2,  ///< It cannot keep events apart.
    kWeighable = 1 << 3,
    kTitled = 1 << 4,
    kPicture = 1 << 5,
    kAddresses = 1 << 6,
    kEveryFrame = 1 << 7,  ///< It has a runtime's machinery too, unless --no-internals.
};

struct ExportFormat {
    std::string_view name;
    std::string_view patterns;  ///< Of the file names that imply it.
    unsigned traits = 0;
    void (*write)(analysis::Profile&, const exports::Settings&, Output&) = nullptr;

    bool is(Trait trait) const { return (traits & trait) != 0; }
};

// clang-format off
constexpr std::array<ExportFormat, 11> kExportFormats = {{
    {"html", "*.html *.htm", kPicture | kWeighable | kTitled, exports::write_html},
    {"svg", "*.svg", kPicture | kOneCount | kWeighable | kTitled, exports::write_svg},
    {"folded", "*.folded *.collapsed", kOneCount | kWeighable | kEveryFrame, exports::write_folded},
    {"pprof", "*.pb.gz *.pprof", kBinary | kAddresses, exports::write_pprof},
    {"otlp", "*.otlp", kBinary | kWeighable | kAddresses, exports::write_otlp},
    {"speedscope", "*speedscope.json", kSingleSamples | kOneCount | kWeighable | kTitled, exports::write_speedscope},
    {"firefox", "*firefox.json", kSingleSamples | kOneCount | kWeighable | kTitled, exports::write_firefox},
    {"callgrind", "callgrind.out* *.callgrind", kWeighable | kTitled | kAddresses, exports::write_callgrind},
    {"script", "*.script", kSingleSamples | kAddresses | kEveryFrame, exports::write_script},
    {"gmon", "gmon.out *.gmon", kBinary | kOneCount | kWeighable | kAddresses | kEveryFrame},
    {"aux", "*.aux", kBinary},
}};
// clang-format on

std::vector<std::string> export_format_names() {
    std::vector<std::string> names;
    names.reserve(kExportFormats.size());
    for (const ExportFormat& format : kExportFormats) {
        names.emplace_back(format.name);
    }
    return names;
}

const ExportFormat& choose_format(const ExportRequest& request) {
    const std::string file = lower_case(base_name(request.path));
    const auto is_wanted = [&](const ExportFormat& format) {
        if (!request.format.empty()) {
            return format.name == request.format;
        }
        return std::ranges::any_of(split(format.patterns, ' '), [&](std::string_view pattern) {
            return analysis::matches_text(std::string(pattern), file);
        });
    };
    const auto* format = std::ranges::find_if(kExportFormats, is_wanted);
    if (format == kExportFormats.end()) {
        fail_usage("give --format, with one of {}", join(export_format_names(), ", "));
    }
    return *format;
}

void check_request(const ExportRequest& request, const ExportFormat& format) {
    const auto refuse_if = [&](bool is_wrong, std::string_view option) {
        if (is_wrong) {
            fail_usage("{} has no meaning for the {} format", option, format.name);
        }
    };
    refuse_if(!request.weight.empty() && !format.is(kWeighable), "--weight");
    refuse_if(!request.settings.title.empty() && !format.is(kTitled), "--title");
    refuse_if(!request.settings.labels.empty() && format.name != "pprof" && format.name != "otlp",
              "--label");
    const exports::Disclosure& disclosure = request.settings.disclosure;
    refuse_if(disclosure.source && format.name != "html", "--source");
    refuse_if(disclosure.command_line && !format.is(kTitled), "--command-line");
    refuse_if(disclosure.kernel_addresses && !format.is(kAddresses), "--kernel-addresses");
    if (disclosure.source && request.no_source) {
        fail_usage("--source and --no-source exclude each other; give one of them");
    }
    if (disclosure.command_line && !request.settings.title.empty()) {
        fail_usage("--title and --command-line both name the profile; give one of them");
    }
    refuse_if(request.stream && format.name != "aux", "--stream");
    refuse_if(request.threshold && format.name != "gmon", "--threshold");
    if (format.is(kBinary) && request.path.empty() && ::isatty(STDOUT_FILENO) != 0) {
        fail_usage("the {} format is not for a terminal; give -o FILE", format.name);
    }
}

/// By default, whatever gives the shares of a report.
exports::Measure choose_measure(const ExportRequest& request, const ExportFormat& format,
                                const analysis::Profile& profile) {
    using exports::Measure;
    const std::vector<EventId>& events = request.settings.events;
    if (!request.weight.empty()) {
        return request.weight == "period" ? Measure::period : Measure::samples;
    }
    if (format.is(kPicture) || format.name == "otlp") {
        return Measure::period;
    }
    if (format.is(kOneCount)) {
        return exports::weigh_the_same(profile, events) ? Measure::samples : Measure::mean_periods;
    }
    const auto is_even = [&](EventId event) { return exports::weigh_the_same(profile, {event}); };
    return !format.is(kWeighable) || std::ranges::all_of(events, is_even) ? Measure::samples
                                                                          : Measure::period;
}

void choose_counts(ExportRequest& request, const ExportFormat& format,
                   const analysis::Profile& profile, bool events_chosen, Console& console) {
    const Catalog& catalog = profile.catalog();
    exports::Settings& settings = request.settings;
    settings.events = profile.events();
    if (format.is(kOneCount) && !events_chosen) {
        settings.events = exports::leading_events(profile);
        std::vector<EventId> others = profile.events();
        std::erase_if(others,
                      [&](EventId id) { return settings.has(id) || profile.total(id).empty(); });
        if (!others.empty()) {
            console.notice(fmt::format("exporting {} and not {}; --event chooses",
                                       exports::event_names(catalog, settings.events),
                                       exports::event_names(catalog, others)));
        }
    }
    settings.measure = choose_measure(request, format, profile);
}

/// Leaves the events that both profiles have. A format with one count keeps to those chosen for it.
void choose_common_events(report::Compared& compared, const ExportFormat& format,
                          exports::Settings& settings) {
    if (format.is(kOneCount)) {
        std::erase_if(compared.differences,
                      [&](const auto& one) { return !settings.has(one.event); });
    }
    if (compared.differences.empty()) {
        fail("the first profile has no samples of {}; --event chooses another",
             exports::event_names(compared.profiles[1]->catalog(), settings.events));
    }
    settings.events.clear();
    for (const analysis::Difference& difference : compared.differences) {
        settings.events.push_back(difference.event);
    }
}

bool is_narrowed(analysis::Profile& profile) {
    const analysis::Filter& filter = profile.filter();
    const analysis::Trust trust = analysis::assess(profile);
    return trust.selected + trust.idle < trust.recorded || !filter.cpus.empty() ||
           !filter.pids.empty() || !filter.tids.empty() || filter.elapsed != TimeRange{};
}

void export_aux(const ExportRequest& request, Selection& selection, Console& console) {
    exports::AuxTrace trace(request.stream);
    selection.settings.on_aux = [&](const AuxData& data) { trace.add(data); };
    if (const auto profile = selection.read(console); is_narrowed(*profile)) {
        fail_usage("a raw trace cannot be filtered; --stream picks the trace of one CPU");
    }
    std::vector<std::string> streams;
    for (const auto& [number, stream] : trace.streams()) {
        streams.push_back(fmt::format("{} ({} bytes)", number, stream.size));
        if (stream.gaps > 0 && request.stream.value_or(number) == number) {
            console.warning(fmt::format("stream {} has {} gaps", number, stream.gaps));
        }
    }
    if (streams.empty()) {
        fail("the input has no hardware trace; record one with an event such as intel_pt//");
    }
    if (request.stream && !trace.streams().contains(*request.stream)) {
        fail("there is no stream {}; the input has {}", *request.stream, join(streams, ", "));
    }
    // A trace is full of run-time addresses, the kernel's too.
    Results results(request.path, false, true);
    trace.write(results.output());
    results.output().flush();
    if (!request.stream && streams.size() > 1) {
        console.notice(
            fmt::format("wrote these streams one after the other: {}; --stream picks one",
                        join(streams, ", ")));
    }
}

void warn_of_gaps(analysis::Profile& profile, bool verbose, Console& console) {
    const analysis::Trust trust = analysis::assess(profile);
    for (const auto& line : report::trust_lines(profile, trust, {.every_image = verbose})) {
        if (line.is_warning) {
            console.warning(line.text);
        } else if (line.is_notice) {
            console.notice(line.text);
        }
    }
}

int carry_out(ExportRequest& request, Selection& selection, Console& console) {
    const ExportFormat& format = choose_format(request);
    check_request(request, format);
    if (format.name == "aux") {
        export_aux(request, selection, console);
        return 0;
    }
    selection.settings.keep_samples = format.is(kSingleSamples);
    bool& internals = selection.settings.internals;
    internals = !request.no_internals && (internals || format.is(kEveryFrame));
    exports::Settings& settings = request.settings;
    const bool is_page = format.name == "html";
    exports::SampleSpool spool;
    if (is_page && !selection.is_comparison() && !selection.reads_store()) {
        spool.collect(selection.settings);
        settings.spool = &spool;
    }
    std::unique_ptr<analysis::Profile> baseline;
    if (selection.is_comparison()) {
        if (!format.is(kPicture)) {
            fail_usage("the {} format cannot show a comparison; html and svg can", format.name);
        }
        selection.settings.by_run = true;
        selection.settings.by_thread = false;
        baseline = selection.read_side(0, console);
    }
    const auto profile = selection.read_side(baseline ? 1 : 0, console);
    settings.inline_frames = !selection.no_inline;
    if (settings.disclosure.command_line) {
        settings.title = exports::command_title(profile->catalog());
    }
    if (settings.title.empty() && format.is(kTitled)) {
        settings.title = exports::program_title(*profile);
    }
    choose_counts(request, format, *profile, !profile->filter().events.empty(), console);
    const report::Request everything;
    std::optional<report::Compared> compared;
    if (baseline) {
        settings.compared =
            &compared.emplace(*baseline, *profile, analysis::Comparison{}, everything);
        choose_common_events(*compared, format, settings);
    }

    Results results(request.path, false,
                    request.is_private || settings.disclosure.kernel_addresses);
    if (format.name == "gmon") {
        const std::string advice = oprofile::write_gmon(
            *profile, settings, request.threshold.value_or(0), results.output());
        results.output().flush();
        console.notice(advice + " " + (request.path.empty() ? "FILE" : shell_word(request.path)));
        return 0;
    }
    format.write(*profile, settings, results.output());
    results.output().flush();
    warn_of_gaps(*profile, selection.verbose, console);
    return 0;
}

}  // namespace

int run_export(const Dialect& dialect, const Arguments& arguments, Console& console) {
    Options options(dialect.program, "Write a profile as a picture, or in another tool's format.",
                    "  dcprof export -o profile.html\n"
                    "  dcprof export --diff before.data after.data -o change.html\n"
                    "  dcprof export --format folded --comm worker > worker.folded\n"
                    "  dcprof export perf.data --format pprof -o cpu.pb.gz\n");
    ExportRequest request;
    options.choice("-f,--format", export_format_names(), request.format,
                   "By default, the one that the name of the output implies");
    options.value("-o,--output", "FILE", request.path, "Write here, and not to standard output");
    options.choice("--weight", {"samples", "period"}, request.weight,
                   "Count raw samples or periods; by default, shares are those of a report");
    bool compares = false;
    options.flag("--diff", compares, "Draw what changed from the first FILE to the second");
    exports::Disclosure& disclosure = request.settings.disclosure;
    options.flag("--source", disclosure.source, "html: put the hot source code into the page");
    options.flag("--no-source", request.no_source, "Leave source code out, as is the default");
    options.flag("--no-internals", request.no_internals,
                 "folded, script: leave a runtime's own machinery out, as the others do");
    options.value("--title", "TEXT", request.settings.title,
                  "The profile's name; by default that of its busiest program");
    options.flag("--command-line", disclosure.command_line,
                 "Name the profile by the whole command that was recorded");
    options.flag("--kernel-addresses", disclosure.kernel_addresses,
                 "Give the kernel's run-time addresses, and not offsets; implies --private");
    options.flag("--private", request.is_private, "Make the output readable by its owner alone");
    options.value(
        "--label", "KEY=VALUE",
        [&](const std::string& text) { request.settings.labels.push_back(parse_label(text)); },
        "pprof, otlp: one more label for every sample");
    options.value("--stream", "NUMBER", request.stream, parse_small_count,
                  "aux: only this stream, which is usually a CPU");
    options.percent("-t,--threshold", request.threshold,
                    "gmon: leave out functions with a smaller share");
    Selection selection(options, dialect);
    selection.parse(arguments);
    if (compares) {
        selection.compare_first_two_words();
    }
    return carry_out(request, selection, console);
}

int run_opgprof(const Dialect& dialect, const Arguments& arguments, Console& console) {
    Options options(dialect.program, "Write the samples of one binary for gprof.",
                    "  opgprof ./app && gprof -p ./app\n");
    ExportRequest request{.format = "gmon", .path = "gmon.out"};
    options.value("-o,--output-filename", "FILE", request.path, "Write here, and not to gmon.out");
    options.percent("-t,--threshold", request.threshold,
                    "Leave out functions with a smaller share");
    Selection selection(options, dialect);
    selection.parse(arguments);
    return carry_out(request, selection, console);
}

}  // namespace dcprof::cli
