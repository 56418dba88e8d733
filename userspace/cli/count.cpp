// SPDX-License-Identifier: GPL-2.0-or-later
// dcprof count
#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "base/quoting.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/commands.h"
#include "cli/results.h"
#include "cli/task_options.h"
#include "cli/user_command.h"
#include "pmu/events.h"
#include "process/process_list.h"
#include "source/perf/counting.h"

namespace dcprof::cli {
namespace {

using source::live::Count;
using source::live::CountRequest;

/// How often to look whether the processes that are not our children still run.
constexpr Nanoseconds kCountPollInterval = 100 * kMillisecond;

/// The kernel keeps the ids up to here for what starts at boot, and no one repeats a run more
/// often.
constexpr int kLikelyRepeats = 300;

struct CountOptions {
    bool system_wide = false;
    std::vector<std::string> cpus;
    TaskOptions tasks;
    std::vector<std::string> command;
    std::vector<std::string> events;
    bool by_thread = false;
    bool by_cpu = false;
    Nanoseconds interval = 0;
    uint64_t intervals = UINT64_MAX;
    Nanoseconds duration = 0;
    bool brief = false;
    std::string output;
    bool verbose = false;
    bool version = false;

    void declare(Options& options, const Dialect& dialect);
    void set_interval(std::string_view text);
    /// All but the command's pid.
    CountRequest request(const Dialect& dialect) const;
    std::string subject() const;
};

void CountOptions::declare(Options& options, const Dialect& dialect) {
    options.help_names(dialect.is_oprofile ? "-h,-u,--help,--usage" : "-h,--help,--usage");
    options.flag("-s,-a,--system-wide", system_wide, "Count on all CPUs");
    options.list("-C,--cpu-list", "CPUS", cpus, "Count on these CPUs, such as 0,2-3");
    tasks.declare(options, {.processes = "-p,--pid,--process-list",
                            .threads = "-r,--tid,--thread-list",
                            .user = dialect.is_oprofile ? "--uid" : "-u,--uid"});
    options.repeated("-e,--events,--event", "EVENTS", events, "What to count; may be repeated");
    options.flag("-t,--separate-thread", by_thread, "With -p or -r: a count for each thread");
    options.flag("-c,--separate-cpu", by_cpu, "With -s or -C: a count for each CPU");
    options.value("-i,-I,--time-interval", "LENGTH[:TIMES]",
                  std::bind_front(&CountOptions::set_interval, this),
                  "Print the counts of each interval; a bare number is milliseconds");
    add_duration_option(options, duration);
    options.flag("-b,--brief-format", brief, "CSV: [cpu or thread,]event,count,percent");
    options.value("-f,-o,--output-file", "FILE", output, "Write the counts to a file");
    options.flag("-V,--verbose", verbose, "Show how each event is encoded");
    options.flag("-v,--version", version, "Print the version");
    options.explain_absent("-x,--field-separator", "write -b for CSV");
    options.explain_absent(
        "-d,--detailed", "name the events with -e, as in -e L1-dcache-load-misses,LLC-load-misses");
    options.explain_absent("-D,--delay", "start the command, and later run dcprof count -p PID");
    options.command(command, "The command to run, and to count with its descendants");
}

void CountOptions::set_interval(std::string_view text) {
    const size_t colon = text.find(':');
    const std::string length(trim(text.substr(0, colon)));
    const bool is_bare = length.find_first_not_of("0123456789.") == std::string::npos;
    interval = parse_duration(is_bare && !length.empty() ? length + "ms" : length);
    if (colon != std::string_view::npos) {
        intervals = parse_count(text.substr(colon + 1));
    }
    if (interval < kMillisecond || intervals == 0) {
        fail_usage("give at least 1 ms, and at least 1 time");
    }
}

std::vector<Event> usual_events_to_count(const Dialect& dialect) {
    if (dialect.is_oprofile) {
        return pmu::has_core_pmu() ? pmu::default_events() : std::vector{pmu::timer_event()};
    }
    return pmu::parse_events(
        {"task-clock,context-switches,cpu-migrations,page-faults,"
         "cycles,instructions,branches,branch-misses"});
}

CountRequest CountOptions::request(const Dialect& dialect) const {
    const bool on_cpus = system_wide || !cpus.empty();
    const bool on_tasks = tasks.is_given();
    const int targets = int{system_wide} + int{!cpus.empty()} + int{on_tasks};
    if (targets == 0 && command.empty()) {
        fail_usage("nothing to count; give a command, or one of -s, -C, -p, -r and --uid");
    }
    if (targets > 1) {
        fail_usage("-s, -C, -p, -r and --uid exclude each other; give one of them");
    }
    if (by_cpu && !on_cpus) {
        fail_usage("--separate-cpu needs -s or -C");
    }
    if (by_thread && !on_tasks) {
        fail_usage("--separate-thread needs -p or -r");
    }
    CountRequest result{.events = events.empty()
                                      ? usual_events_to_count(dialect)
                                      : pmu::parse_events(events, pmu::Purpose::counting),
                        .events_are_default = events.empty() && !dialect.is_oprofile,
                        .separate = by_cpu || by_thread};
    if (on_cpus) {
        result.cpus =
            system_wide ? source::live::online_cpus() : parse_number_list(join(cpus, ","));
    }
    result.target = tasks.target();
    return result;
}

std::string CountOptions::subject() const {
    if (!cpus.empty()) {
        return "CPUs " + join(cpus, ",");
    }
    const Target& target = tasks.chosen();
    if (target.kind == Target::Kind::user) {
        return fmt::format("user {}", target.uid);
    }
    if (tasks.is_given()) {
        return fmt::format("{} {}", target.kind == Target::Kind::threads ? "threads" : "processes",
                           fmt::join(target.ids, ","));
    }
    return system_wide ? "the whole system" : command.front();
}

/// What the bare number comes to.
std::string count_remark(const Count& count) {
    const Event& event = *count.event;
    if (count.share == 0) {
        return "  never got a counter";
    }
    if (!event.scaled_unit.empty()) {
        return fmt::format("  {:.2f} {}", static_cast<double>(count.value) * event.scale,
                           printable(event.scaled_unit));
    }
    return event.counts_nanoseconds() ? "  " + format_duration(count.value) : "";
}

void write_count_table(const CountOptions& options, Nanoseconds duration,
                       const std::vector<Count>& counts, Output& out) {
    size_t width = std::string_view("Event").size();
    bool is_scaled = false;
    for (const Count& count : counts) {
        width = std::max(width, printable(count.event->name).size());
        is_scaled |= count.share < 1;
    }
    const bool has_parts = !counts.empty() && counts.front().part;
    out.print("\nEvents were actively counted for {:.3f} seconds.\nEvent counts ({}) for {}:\n",
              static_cast<double>(duration) / kSecond, is_scaled ? "scaled" : "actual",
              printable(options.subject()));
    out.print("\t{:<{}}  {}{:>20}  % time counted\n", "Event", width,
              has_parts ? fmt::format("{:>8}", options.by_cpu ? "CPU" : "Thread") : "", "Count");
    for (const Count& count : counts) {
        out.print("\t{:<{}}  {}{:>20}  {:>14.2f}{}\n", printable(count.event->name), width,
                  count.part ? fmt::format("{:>8}", *count.part) : "",
                  fmt::to_string(fmt::group_digits(count.value)), 100 * count.share,
                  count_remark(count));
    }
}

/// [cpu or thread,]event,count,percent
void write_count_csv(const std::vector<Count>& counts, Output& out) {
    for (const Count& count : counts) {
        out.print("{}{},{},{:.2f}\n", count.part ? fmt::format("{},", *count.part) : "",
                  csv_field(count.event->name), count.value, 100 * count.share);
    }
}

class CountRun {
public:
    CountRun(const CountOptions& options, CountRequest request, Notices& notices);
    int go();

private:
    bool wait_until(Nanoseconds deadline);
    void obey_signals();
    void dump();

    const CountOptions& options_;
    process::Signals signals_;
    std::optional<UserCommand> command_;
    Target target_;
    std::optional<source::live::Counting> counting_;
    std::optional<Results> results_;
    Nanoseconds dumped_ = 0;
    bool was_interrupted_ = false;
};

CountRun::CountRun(const CountOptions& options, CountRequest request, Notices& notices)
    : options_(options) {
    if (!options.command.empty()) {
        command_.emplace(options.command, signals_, notices);
    }
    if (request.cpus.empty() && !options.tasks.is_given()) {
        request.target = {Target::Kind::command, {command_->pid()}};
    }
    target_ = request.target;
    counting_.emplace(std::move(request), notices);
    results_.emplace(options.output);
    counting_->start();
    dumped_ = monotonic_now();
    if (command_) {
        command_->release();
    } else if (options.duration == 0 && options.intervals == UINT64_MAX) {
        notices.notice("counting; Ctrl-C ends it");
    }
}

void CountRun::obey_signals() {
    while (const auto signal = signals_.next()) {
        was_interrupted_ |= signal->asks_to_stop();
        if (signal->asks_to_stop() && command_) {
            command_->interrupt(*signal);
        }
    }
}

/// Returns false if counting is to end for another reason.
bool CountRun::wait_until(Nanoseconds deadline) {
    while (!was_interrupted_ && !(command_ ? command_->has_ended() : process::has_ended(target_))) {
        const Nanoseconds now = monotonic_now();
        if (now >= deadline) {
            return true;
        }
        const Nanoseconds wait = std::min(deadline - now, kCountPollInterval);
        signals_.wait(static_cast<int>((wait + kMillisecond - 1) / kMillisecond));
        obey_signals();
    }
    return false;
}

void CountRun::dump() {
    Output& out = results_->output();
    const std::vector<Count> counts = counting_->read();
    const Nanoseconds now = monotonic_now();
    const Nanoseconds duration = now - std::exchange(dumped_, now);
    if (options_.interval != 0) {
        const uint64_t seconds = wall_clock_now() / kSecond;
        out.write(options_.brief
                      ? fmt::format("timestamp,{}\n", seconds)
                      : fmt::format("\nCurrent time (seconds since epoch): {}", seconds));
    }
    if (options_.brief) {
        write_count_csv(counts, out);
    } else {
        write_count_table(options_, duration, counts, out);
    }
    out.flush();
}

int CountRun::go() {
    const Nanoseconds end = options_.duration != 0 ? dumped_ + options_.duration : UINT64_MAX;
    Nanoseconds next = dumped_;
    bool is_on_time = true;
    for (uint64_t left = options_.intervals; is_on_time && left > 0 && next < end; left--) {
        next = options_.interval != 0 ? std::min(next + options_.interval, end) : end;
        is_on_time = wait_until(next);
        dump();
    }
    return command_ ? command_->wait(is_on_time, [this] { obey_signals(); }) : 0;
}

/// perf stat's `-t TID` parses as a flag and a command that is a number. This spells it out.
Arguments spell_out_threads(Arguments arguments, const CountOptions& parsed) {
    const size_t first = arguments.size() - parsed.command.size();
    if (!parsed.command.empty() && first > 0 && arguments[first - 1] == "-t" &&
        arguments[first].find_first_not_of("0123456789,") == std::string::npos) {
        arguments[first - 1] = "--tid";
    }
    return arguments;
}

/// perf stat's `-r N` repeats the command, and ocount's counts thread N while the command runs.
void refuse_repeats(const CountOptions& chosen, const Arguments& arguments) {
    const Target& target = chosen.tasks.chosen();
    const auto options_end = arguments.end() - static_cast<ptrdiff_t>(chosen.command.size());
    if (!chosen.command.empty() && target.ids.size() == 1 &&
        (target.ids[0] <= kLikelyRepeats || !process::is_running(target.ids[0])) &&
        std::any_of(arguments.begin(), options_end,
                    [](const auto& word) { return word.starts_with("-r"); })) {
        fail_usage(
            "-r names threads here, not perf stat's repeats; for the thread use --tid {0}, and to "
            "repeat run: for i in $(seq {0}); do dcprof count -- {1}; done",
            target.ids[0], chosen.command.front());
    }
}

}  // namespace

int run_count(const Dialect& dialect, const Arguments& arguments, Console& console) {
    const std::string& program = dialect.program;
    Options options(program, "Count events in a command, processes, threads or CPUs.",
                    fmt::format("  {0} -- ./app input.txt\n"
                                "  {0} -e '{{cycles,instructions}}' -p 1234 --duration 10\n"
                                "  {0} -s -c -i 1s:5 -b -e context-switches",
                                program));
    CountOptions chosen;
    chosen.declare(options, dialect);
    options.parse(arguments);
    if (!dialect.is_oprofile) {
        if (const Arguments spelt = spell_out_threads(arguments, chosen); spelt != arguments) {
            return run_count(dialect, spelt, console);
        }
        refuse_repeats(chosen, arguments);
        // With anything to count, -v is perf stat's.
        chosen.verbose |= arguments.size() > 1 && std::exchange(chosen.version, false);
    }
    if (chosen.version) {
        fmt::print("{}: dcprof {}\n", program, kVersion);
        return 0;
    }
    CountRequest request = chosen.request(dialect);
    for (const Event& event : chosen.verbose ? request.events : std::vector<Event>{}) {
        console.notice(fmt::format(
            "{}: type {}, config {:#x}, config1 {:#x}, kernel {:d}, user {:d}", event.name,
            event.type, event.config, event.config1, event.kernel, event.user));
    }
    return CountRun(chosen, std::move(request), console).go();
}

}  // namespace dcprof::cli
