// SPDX-License-Identifier: GPL-2.0-or-later
// The table of commands, in the order of the help.
#include "cli/commands.h"

namespace dcprof::cli {

std::vector<Command> all_commands() {
    // clang-format off
    return {
        {"record", "Sample a command, a process or the whole system", run_record},
        {"report", "Show where the samples fell", run_report},
        {"annotate", "Show the samples of each line of source or each instruction", run_annotate},
        {"diff", "Compare two profiles", run_diff},
        {"export", "Write a flame graph, or the format of another tool", run_export},
        {"top", "Show where the time goes now", run_top},
        {"stack", "Print the stack of each thread of a live process", run_stack},
        {"count", "Count events without sampling", run_count},
        {"info", "Print what a recording or a perf.data holds", run_info},
        {"import", "Make a recording of a perf.data", run_import},
        {"archive", "Pack a profile with its binaries, for another machine", run_archive},
        {"list", "List the events of this machine", run_list},
        {"doctor", "Tell what this machine allows, and how to mend each lack", run_doctor},
    };
    // clang-format on
}

}  // namespace dcprof::cli
