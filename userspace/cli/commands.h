// SPDX-License-Identifier: GPL-2.0-or-later
// The commands. Each returns its exit status, or throws an Error.
#pragma once

#include <string_view>
#include <vector>

#include "cli/console.h"
#include "cli/options.h"

namespace dcprof::cli {

struct Command {
    std::string_view name;
    /// Empty for one of OProfile's programs, which the tool becomes when called by that name.
    std::string_view summary;
    int (*run)(const Arguments& arguments, Console& console);
};

std::vector<Command> all_commands();

int run_record(const Arguments& arguments, Console& console);
int run_report(const Arguments& arguments, Console& console);
int run_annotate(const Arguments& arguments, Console& console);
int run_diff(const Arguments& arguments, Console& console);
int run_export(const Arguments& arguments, Console& console);
int run_top(const Arguments& arguments, Console& console);
int run_stack(const Arguments& arguments, Console& console);
int run_count(const Arguments& arguments, Console& console);
int run_info(const Arguments& arguments, Console& console);
int run_import(const Arguments& arguments, Console& console);
int run_archive(const Arguments& arguments, Console& console);
int run_list(const Arguments& arguments, Console& console);
int run_doctor(const Arguments& arguments, Console& console);
int run_operf(const Arguments& arguments, Console& console);
int run_opreport(const Arguments& arguments, Console& console);
int run_opannotate(const Arguments& arguments, Console& console);
int run_oparchive(const Arguments& arguments, Console& console);
int run_ocount(const Arguments& arguments, Console& console);
int run_opgprof(const Arguments& arguments, Console& console);
int run_ophelp(const Arguments& arguments, Console& console);
int run_opcontrol(const Arguments& arguments, Console& console);

}  // namespace dcprof::cli
