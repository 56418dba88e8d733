// SPDX-License-Identifier: GPL-2.0-or-later
// dcprof record
#include <cstdlib>

#include "base/error.h"
#include "base/quoting.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "cli/record_run.h"
#include "cli/results.h"
#include "cli/sampling_options.h"
#include "fleet/address.h"
#include "report/formats.h"
#include "store/destination.h"

namespace dcprof::cli {
namespace {

constexpr Nanoseconds kShortestRotation = 10 * kMillisecond;
constexpr uint64_t kSmallestKept = 64 * kKiB;
constexpr uint64_t kSmallestFlightRing = 1 * kKiB;
constexpr uint64_t kLargestFlightRing = 16 * kGiB;

/// Where the samples go.
struct RecordOutput {
    std::string path = kDefaultRecording;
    bool append = false;
    uint64_t flight_bytes = 0;
    Nanoseconds rotate = 0;
    uint64_t keep_bytes = 0;
    HandOffPlan hand_off;

    void declare(Options& options);
    void check() const;
    bool is_stdout() const { return path == "-" || path == "/dev/stdout"; }
    std::unique_ptr<store::Destination> open(HandOff& next, Notices& notices) const;
};

void RecordOutput::declare(Options& options) {
    using Text = const std::string&;
    options.value("-o,--output", "FILE", path,
                  "Where to record; - is standard output (default dcprof.data)");
    options.flag("--append", append, "Add to the recording that is there");
    options.value(
        "--flight-recorder", "SIZE",
        [this](Text text) {
            flight_bytes = parse_size(text);
            if (flight_bytes < kSmallestFlightRing || flight_bytes > kLargestFlightRing) {
                fail_usage("choose a size from {} to {}", format_size(kSmallestFlightRing),
                           format_size(kLargestFlightRing));
            }
        },
        "Keep the latest samples in memory; write them on SIGUSR1, SIGUSR2 and at the end");
    options.value("--rotate", "DURATION", duration_of_at_least(kShortestRotation, rotate),
                  "Begin a new file this often, in the folder that -o names");
    options.value(
        "--keep", "SIZE",
        [this](Text text) {
            if ((keep_bytes = parse_size(text)) < kSmallestKept) {
                fail_usage("{} is too little; give a size such as 500M", format_size(keep_bytes));
            }
        },
        "With --rotate: remove the oldest files beyond this size");
    options.value(
        "--budget", "SIZE",
        [this](Text text) {
            if ((keep_bytes = parse_size(text) / 2) < kSmallestKept) {
                fail_usage("{} is too little; give a size such as 2G", text);
            }
            // Through the environment, it also holds for the processes that push and export.
            ::setenv("DCPROF_CACHE_SIZE", std::to_string(keep_bytes).c_str(), 1);
        },
        "All the disk that it may take: half is --keep, and half the cache of binaries");
    options.flag("--pprof", hand_off.pprof, "With --rotate: write each file as pprof too");
    options.value("--exec", "COMMAND", hand_off.command,
                  "With --rotate: run this shell command on each finished file, or on its pprof");
    options.value(
        "--push", "URL", [this](Text url) { hand_off.push_to = fleet::parse_address(url).url; },
        "Send each finished file to ClickHouse or an OTLP receiver, as dcprof push does");
}

void RecordOutput::check() const {
    if (rotate == 0 && (keep_bytes != 0 || hand_off.pprof || !hand_off.command.empty())) {
        fail_usage("--keep, --budget, --pprof and --exec work on rotated files; add --rotate 60s");
    }
    if (int{append} + int{rotate != 0} + int{flight_bytes != 0} > 1) {
        fail_usage("--append, --rotate and --flight-recorder exclude each other; give one of them");
    }
    if (!hand_off.push_to.empty() && (flight_bytes != 0 || is_stdout())) {
        fail_usage("--push goes with neither --flight-recorder nor -o -; record with --rotate");
    }
    if (path.empty() || (rotate != 0 && is_stdout())) {
        fail_usage("-o needs the name of a {}", rotate != 0 ? "folder" : "file");
    }
}

std::unique_ptr<store::Destination> RecordOutput::open(HandOff& next, Notices& notices) const {
    if (rotate != 0) {
        return store::rotating_folder(
            {path, rotate, keep_bytes, [&next](const auto& file) { next.add(file); },
             [&next](const auto& file) { return next.is_waiting(file); },
             [&next](const auto& file) { next.before_removing(file); }},
            notices);
    }
    if (flight_bytes != 0) {
        return store::flight_recorder(path, flight_bytes, notices);
    }
    return store::single_file(append && !is_stdout() ? store::RecordingFile::appending(path)
                                                     : store::RecordingFile(path));
}

/// If standard error is a terminal, it gets the hottest functions of the recording and the command
/// that shows more.
void show_first_answer(const std::string& path) {
    constexpr size_t kRows = 5;
    const report::Request request{.view = report::View::rows,
                                  .grouping = {.image = true, .symbol = true},
                                  .style = {.header = false,
                                            .colour = environment("NO_COLOR").empty(),
                                            .columns = terminal_columns("", STDERR_FILENO)}};
    if (request.style.columns == 0 || !is_input_file(path)) {
        return;
    }
    ::unsetenv("DEBUGINFOD_URLS");  // A glance waits for no server.
    Notices told_already;
    const auto images = std::make_shared<images::ImageCache>(images::SearchPaths{}, told_already);
    analysis::Profile profile(images, {.by_thread = false});
    try {
        profile.begin_input();
        read_input({path}, profile, told_already);
        profile.finish();
        report::Contents contents = make_contents(profile, request);
        for (report::Section& section : contents.sections) {
            section.rows.resize(std::min(section.rows.size(), kRows));
        }
        Output out(STDERR_FILENO, "standard error");
        out.write("\n");
        write_text(contents, out);
        out.print("\nNext: dcprof view{}\n",
                  path == kDefaultRecording ? "" : " " + printable(shell_word(path)));
        out.flush();
    } catch (const Error&) {
        return;  // The recording is made, and a report will name the cause.
    }
}

}  // namespace

int run_record(const Dialect& dialect, const Arguments& arguments, Console& console) {
    Options options(dialect.program, "Sample a command, a process or the whole system.",
                    "  dcprof record -- ./app input.txt\n"
                    "  dcprof record -p 1234 --duration 10\n"
                    "  dcprof record -a -e cycles -e cache-misses -F 999\n"
                    "  dcprof record -a -F 99 --rotate 60s --keep 1G -o /var/lib/dcprof");
    SamplingOptions sampling;
    RecordOutput output;
    RecordPlan plan;
    sampling.declare(options);
    add_duration_option(options, plan.duration);
    options.value(
        "-D,--delay", "TIME",
        [&](const std::string& text) {
            plan.delay = parse_duration(parse_unsigned(trim(text)) ? text + "ms" : text);
        },
        "Begin to sample after this long; a bare number is milliseconds");
    options.flag("-q,--quiet", plan.is_quiet, "Print only warnings and errors");
    output.declare(options);
    Labels labels;
    options.value(
        "--label", "KEY=VALUE", [&](const std::string& text) { labels.set(parse_label(text)); },
        "Say whose samples these are; may be repeated (host is the machine's name)");
    options.command(plan.command, "The command to run, and to sample with its descendants");
    options.parse(arguments);
    if (plan.command.empty() && !sampling.has_target()) {
        fail_usage("nothing to record; give a command after --, or -p PID, or -a");
    }
    output.check();

    plan.sampling = sampling.resolve();
    plan.sampling.session.command_line = {"dcprof", "record"};
    plan.sampling.session.command_line.insert(plan.sampling.session.command_line.end(),
                                              arguments.begin(), arguments.end());
    plan.sampling.session.is_flight_recorder = output.flight_bytes != 0;
    plan.sampling.labels = labels;
    plan.sample_command = !sampling.has_target();
    plan.writes_to_stdout = output.is_stdout();
    plan.hand_off = output.hand_off;
    plan.open_destination = [&](HandOff& next) { return output.open(next, console); };
    const RecordResult result = record(plan, console);
    if (result.is_complete && result.samples > 0 && !plan.is_quiet && output.rotate == 0 &&
        !output.is_stdout()) {
        show_first_answer(output.path);
    }
    if (result.is_complete && output.rotate == 0 && !plan.hand_off.push_to.empty()) {
        Arguments words{"--to", plan.hand_off.push_to, "--", output.path};
        if (plan.is_quiet) {
            words.insert(words.begin(), "--quiet");
        }
        if (run_push({"dcprof push"}, words, console) != 0) {
            return Error::kFailed;
        }
    }
    return result.exit_status;
}

}  // namespace dcprof::cli
