// SPDX-License-Identifier: GPL-2.0-or-later
// operf: dcprof record with OProfile's options and its session folder.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.h"
#include "cli/record_run.h"
#include "oprofile/programs.h"
#include "pmu/events.h"
#include "process/process_list.h"

namespace dcprof::oprofile {
namespace {

struct OperfOptions {
    std::string session_dir = "oprofile_data";
    std::vector<std::string> events;
    std::string pid;
    bool system_wide = false;
    bool call_graph = false;
    bool append = false;
    bool separate_thread = false;
    bool separate_cpu = false;

    void declare(cli::Options& options, cli::RecordPlan& plan, Notices& notices);
    record::RecorderOptions sampling(const cli::RecordPlan& plan) const;
};

void OperfOptions::declare(cli::Options& options, cli::RecordPlan& plan, Notices& notices) {
    options.help_names("-h,-u,--help,--usage");
    options.flag("-s,--system-wide", system_wide, "Sample the whole system");
    options.value("-p,--pid", "PID", pid, "Sample a running process");
    options.repeated("-e,--events", "EVENT,...", events,
                     "Each is name[:count[:unitmask[:kernel[:user]]]]");
    options.flag("-g,--callgraph", call_graph, "Record call graphs");
    options.value("-k,--vmlinux", "FILE", plan.paths.vmlinux, "The kernel's image");
    options.value("-d,--session-dir", "DIR", session_dir, "Default: ./oprofile_data");
    options.flag("-a,--append", append, "Add to the current session; else it becomes 'previous'");
    options.flag("-t,--separate-thread", separate_thread, "Have opreport split by thread");
    options.flag("-c,--separate-cpu", separate_cpu, "Have opreport split by CPU");
    options.ignore("-l,--lazy-conversion", "", "there is nothing to convert afterwards", notices);
    options.ignore("-V,--verbose", "LEVEL,...", "dcprof info tells what a session holds", notices);
    options.version_flag("operf: ");
    options.command(plan.command, "The command to run and sample");
}

record::RecorderOptions OperfOptions::sampling(const cli::RecordPlan& plan) const {
    record::RecorderOptions result{.session = {.command_line = {"operf"},
                                               .separates_threads = separate_thread,
                                               .separates_cpus = separate_cpu}};
    if (!events.empty()) {
        result.request.events = pmu::parse_events(events);
    }
    result.request.call_graph = call_graph ? CallGraph::dwarf : CallGraph::none;
    if (!pid.empty()) {
        result.request.target = {Target::Kind::processes,
                                 {process::process_of(cli::parse_pid(pid))}};
    }
    for (const auto& [given, word] : {std::pair{system_wide, std::string("--system-wide")},
                                      {!pid.empty(), "--pid=" + pid},
                                      {call_graph, "--callgraph"},
                                      {separate_thread, "--separate-thread"},
                                      {separate_cpu, "--separate-cpu"},
                                      {!plan.command.empty(), "--"}}) {
        if (given) {
            result.session.command_line.push_back(word);
        }
    }
    result.session.command_line.insert(result.session.command_line.end(), plan.command.begin(),
                                       plan.command.end());
    return result;
}

void write_operf_log(const std::string& path, const cli::RecordResult& result, Notices& notices) {
    ::unlink(path.c_str());
    const Fd file = open_file(path, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
    const std::string text =
        fmt::format("Samples received: {}\nSamples lost: {}\n", result.samples, result.lost);
    if (!file || !write_fully(file.get(), as_bytes(text))) {
        notices.warning(fmt::format("cannot write {}: {}", path, error_text(errno)));
    }
}

}  // namespace

int run_operf(const cli::Dialect& dialect, const cli::Arguments& arguments, cli::Console& console) {
    cli::Options options(dialect.program,
                         "Sample a command, a process or the whole system into a session.",
                         "  operf ./app\n"
                         "  operf --system-wide --callgraph --events CPU_CLK_UNHALTED:100000");
    OperfOptions given;
    cli::RecordPlan plan;
    given.declare(options, plan, console);
    options.parse(arguments);
    if (int{given.system_wide} + int{!given.pid.empty()} + int{!plan.command.empty()} != 1) {
        fail_usage("give exactly one of a command, --pid and --system-wide");
    }
    if (!plan.paths.vmlinux.empty() && !open_regular_file(plan.paths.vmlinux)) {
        fail("--vmlinux: cannot open {}: {}", plan.paths.vmlinux, error_text(errno));
    }

    const std::string samples = given.session_dir + "/samples";
    plan.sampling = given.sampling(plan);
    plan.sample_command = !plan.command.empty();
    plan.open_destination = [&](cli::HandOff& /*next*/) {
        make_samples_folder(given.session_dir);
        return store::single_file(
            given.append ? store::RecordingFile::appending(samples + "/current")
                         : store::RecordingFile(samples + "/current", samples + "/previous"));
    };
    const cli::RecordResult result = cli::record(plan, console);
    write_operf_log(samples + "/operf.log", result, console);
    return result.exit_status;
}

}  // namespace dcprof::oprofile
