// SPDX-License-Identifier: GPL-2.0-or-later
// OProfile's programs. Each comes down to one of dcprof's commands.
#pragma once

#include "cli/commands.h"
#include "pmu/listing.h"

namespace dcprof::oprofile {

std::vector<cli::Command> all_programs();

int run_operf(const cli::Dialect& dialect, const cli::Arguments& arguments, cli::Console& console);
int run_opcontrol(const cli::Dialect& dialect, const cli::Arguments& arguments,
                  cli::Console& console);

void write_ophelp_list(const std::vector<pmu::ListedEvent>& events, const std::string& cpu,
                       Output& out);

}  // namespace dcprof::oprofile
