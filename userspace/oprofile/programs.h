// SPDX-License-Identifier: GPL-2.0-or-later
// OProfile's programs. Each comes down to one of dcprof's commands.
#pragma once

#include "cli/commands.h"

namespace dcprof::oprofile {

std::vector<cli::Command> all_programs();
cli::Dialect dialect_of(std::string_view program);

int run_operf(const cli::Dialect& dialect, const cli::Arguments& arguments, cli::Console& console);
int run_ophelp(const cli::Dialect& dialect, const cli::Arguments& arguments, cli::Console& console);
int run_opcontrol(const cli::Dialect& dialect, const cli::Arguments& arguments,
                  cli::Console& console);

}  // namespace dcprof::oprofile
