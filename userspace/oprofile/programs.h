// SPDX-License-Identifier: GPL-2.0-or-later
// What only OProfile's programs have: operf and opcontrol, sessions, XML and gmon.out.
#pragma once

#include "cli/commands.h"
#include "export/settings.h"

namespace dcprof::oprofile {

int run_operf(const cli::Dialect& dialect, const cli::Arguments& arguments, cli::Console& console);
int run_opcontrol(const cli::Dialect& dialect, const cli::Arguments& arguments,
                  cli::Console& console);

// Sessions are recordings named DIR/samples/current, previous and so on.
constexpr const char* kUsualSession = "oprofile_data/samples/current";

/// Makes the folder for the sessions below `session_dir`. Failure is an Error.
void make_samples_folder(const std::string& session_dir);

/// The recordings of those sessions, or of the current one. `folder` may be empty.
std::vector<std::string> session_files(std::string folder, const analysis::Patterns& sessions);

void write_xml(const report::Contents& contents, Output& out);

/// gmon.out describes one binary, which gprof is given beside it. Of the images that the profile's
/// filter names, takes the one with the most samples; if it names none, the busiest program.
/// Functions below `threshold` percent of it are left out. Returns advice on how to read the file,
/// to which its name is to be added.
std::string write_gmon(analysis::Profile& profile, const exports::Settings& settings,
                       double threshold, Output& out);

}  // namespace dcprof::oprofile
