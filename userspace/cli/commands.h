// SPDX-License-Identifier: GPL-2.0-or-later
// The commands. Each returns its exit status, or throws an Error.
#pragma once

#include <string_view>
#include <vector>

#include "cli/console.h"
#include "cli/dialect.h"
#include "cli/options.h"

namespace dcprof::cli {

struct Command {
    std::string_view name;
    std::string_view summary;
    int (*run)(const Dialect& dialect, const Arguments& arguments, Console& console);
};

std::vector<Command> all_commands();

int run_record(const Dialect& dialect, const Arguments& arguments, Console& console);
int run_report(const Dialect& dialect, const Arguments& arguments, Console& console);
int run_annotate(const Dialect& dialect, const Arguments& arguments, Console& console);
int run_diff(const Dialect& dialect, const Arguments& arguments, Console& console);
int run_export(const Dialect& dialect, const Arguments& arguments, Console& console);
int run_top(const Dialect& dialect, const Arguments& arguments, Console& console);
int run_stack(const Dialect& dialect, const Arguments& arguments, Console& console);
int run_count(const Dialect& dialect, const Arguments& arguments, Console& console);
int run_info(const Dialect& dialect, const Arguments& arguments, Console& console);
int run_import(const Dialect& dialect, const Arguments& arguments, Console& console);
int run_archive(const Dialect& dialect, const Arguments& arguments, Console& console);
int run_list(const Dialect& dialect, const Arguments& arguments, Console& console);
int run_doctor(const Dialect& dialect, const Arguments& arguments, Console& console);

}  // namespace dcprof::cli
