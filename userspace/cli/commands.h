// SPDX-License-Identifier: GPL-2.0-or-later
// The commands. Each returns its exit status, or throws an Error.
#pragma once

#include <string>

#include "base/output.h"
#include "cli/console.h"
#include "cli/options.h"

namespace dcprof::cli {

/// Which program was called. Most of OProfile's are dcprof's own commands with other defaults: they
/// read the current session and not dcprof.data, take none of perf's spellings, do not guess what
/// to show, and tell on standard error how far to trust a report.
struct Dialect {
    std::string program;  ///< As the user types it.
    bool is_oprofile = false;
};

int run_record(const Dialect& dialect, const Arguments& arguments, Console& console);
int run_report(const Dialect& dialect, const Arguments& arguments, Console& console);
int run_view(const Dialect& dialect, const Arguments& arguments, Console& console);
int run_annotate(const Dialect& dialect, const Arguments& arguments, Console& console);
int run_diff(const Dialect& dialect, const Arguments& arguments, Console& console);
int run_export(const Dialect& dialect, const Arguments& arguments, Console& console);
int run_opgprof(const Dialect& dialect, const Arguments& arguments, Console& console);
int run_top(const Dialect& dialect, const Arguments& arguments, Console& console);
int run_stack(const Dialect& dialect, const Arguments& arguments, Console& console);
int run_count(const Dialect& dialect, const Arguments& arguments, Console& console);
int run_push(const Dialect& dialect, const Arguments& arguments, Console& console);
int run_info(const Dialect& dialect, const Arguments& arguments, Console& console);
int run_import(const Dialect& dialect, const Arguments& arguments, Console& console);
int run_archive(const Dialect& dialect, const Arguments& arguments, Console& console);
int run_list(const Dialect& dialect, const Arguments& arguments, Console& console);
int run_doctor(const Dialect& dialect, const Arguments& arguments, Console& console);

/// Samples a workload of known shape on each back end, on the timer and on cycles, and prints what
/// was right. Returns false if anything was wrong, or if nothing could be tried.
bool run_self_test(Output& out);

}  // namespace dcprof::cli
