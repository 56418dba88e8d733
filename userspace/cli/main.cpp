// SPDX-License-Identifier: GPL-2.0-or-later
// Picks the command, and turns an error into a line and an exit status.
#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <new>

#include "base/error.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/commands.h"
#include "oprofile/programs.h"

namespace dcprof::cli {
namespace {

struct Command {
    std::string_view name;
    std::string_view summary;  ///< Empty for one of OProfile's programs, which the help leaves out.
    int (*run)(const Dialect& dialect, const Arguments& arguments, Console& console);

    bool is_oprofile() const { return summary.empty(); }
};

/// In the order of the help.
// clang-format off
constexpr auto kCommands = std::to_array<Command>({
    {"record", "Sample a command, a process or the whole system", run_record},
    {"view", "Browse a profile, or a comparison, in the terminal", run_view},
    {"report", "Show where the samples fell", run_report},
    {"annotate", "Show the samples of each line of source or each instruction", run_annotate},
    {"diff", "Compare two profiles", run_diff},
    {"export", "Write a flame graph, or the format of another tool", run_export},
    {"push", "Send recordings to ClickHouse or an OTLP receiver", run_push},
    {"top", "Show where the time goes now", run_top},
    {"stack", "Print the stack of each thread of a live process", run_stack},
    {"count", "Count events without sampling", run_count},
    {"info", "Print what a recording or a perf.data holds", run_info},
    {"import", "Make a recording of a perf.data", run_import},
    {"archive", "Pack a profile with its binaries, for another machine", run_archive},
    {"list", "List the events of this machine", run_list},
    {"doctor", "Tell what this machine allows, and how to mend each lack", run_doctor},
    {"operf", "", oprofile::run_operf},
    {"opreport", "", run_report},
    {"opannotate", "", run_annotate},
    {"oparchive", "", run_archive},
    {"ocount", "", run_count},
    {"opgprof", "", run_opgprof},
    {"ophelp", "", run_list},
    {"opcontrol", "", oprofile::run_opcontrol},
});
// clang-format on

/// Else the first file that is opened would get the number, and with it the messages. Using one
/// still fails, and a command that is run finds it closed.
void reserve_standard_descriptors() {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (::fcntl(fd, F_GETFD) < 0) {
            ::open("/", O_PATH | O_CLOEXEC);
        }
    }
}

void print_usage(std::FILE* stream) {
    fmt::print(stream,
               "A whole-system sampling profiler.\nUsage: dcprof COMMAND [OPTIONS]\n\nCommands:\n");
    for (const Command& command : kCommands) {
        if (!command.is_oprofile()) {
            fmt::print(stream, "  {:<10}{}\n", command.name, command.summary);
        }
    }
    fmt::print(stream,
               "\nExamples:\n"
               "  dcprof record -- ./app\n"
               "  dcprof report -l\n"
               "  dcprof record --help\n");
}

int dispatch(std::string_view program, Arguments arguments, Console& console) {
    // The tool becomes one of OProfile's programs when it is called by that name.
    if (const auto* own = std::ranges::find(kCommands, program, &Command::name);
        own != kCommands.end() && own->is_oprofile()) {
        arguments.emplace(arguments.begin(), program);
    }
    if (arguments.empty()) {
        print_usage(stderr);
        return Error::kWrongUsage;
    }
    if (arguments.size() == 2 && arguments[0] == "help") {
        arguments = {arguments[1], "--help"};
    }
    // perf's names for them.
    if (arguments.front() == "stat") {
        arguments.front() = "count";
    } else if (arguments.front() == "script") {
        arguments.front() = "--format=script";
        arguments.insert(arguments.begin(), "export");
    }
    const std::string name = arguments.front();
    arguments.erase(arguments.begin());
    if (name == "help" || name == "--help" || name == "-h") {
        print_usage(stdout);
        return 0;
    }
    if (name == "version" || name == "--version" || name == "-v") {
        fmt::print("dcprof {}\n", kVersion);
        return 0;
    }
    std::vector<std::string> names;
    for (const Command& command : kCommands) {
        if (command.name == name) {
            const bool is_oprofile = command.is_oprofile();
            return command.run({is_oprofile ? name : "dcprof " + name, is_oprofile}, arguments,
                               console);
        }
        names.emplace_back(command.name);
    }
    const std::string hint = suggestion(name, names);
    fail_usage("unknown command '{}'{}", name, hint.empty() ? "; see dcprof --help" : hint);
}

}  // namespace
}  // namespace dcprof::cli

int main(int argc, char** argv) {
    using dcprof::Error;
    dcprof::cli::reserve_standard_descriptors();
    dcprof::cli::Console console;
    try {
        if (argc < 1) {
            return Error::kWrongUsage;
        }
        return dcprof::cli::dispatch(dcprof::base_name(argv[0]), {argv + 1, argv + argc}, console);
    } catch (const Error& error) {
        if (*error.what() != '\0') {
            console.notice(error.what());
        }
        return error.exit_status();
    } catch (const std::bad_alloc&) {
        console.notice("out of memory");
    } catch (const std::exception& error) {
        console.notice(error.what());
    }
    return Error::kFailed;
}
