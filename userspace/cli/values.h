// SPDX-License-Identifier: GPL-2.0-or-later
// The kinds of value that the options of several commands take. A wrong one is a usage error.
#pragma once

#include "base/units.h"
#include "cli/options.h"
#include "model/session.h"

namespace dcprof::cli {

int parse_pid(const std::string& text);

/// "5", "2.5%".
double parse_percent(std::string_view text, double most = 100);

/// "service=web".
Label parse_label(const std::string& text);

/// The one of `choices` that `text` is, in any letter case.
std::string parse_choice(std::string_view text, const std::vector<std::string>& choices);

/// A handler for Options::value() that takes a list out of `choices`.
Options::Handler list_of(std::vector<std::string> choices, std::vector<std::string>& values);

/// Adds --duration, which is never 0 if it is given.
void add_duration_option(Options& options, Nanoseconds& duration);

}  // namespace dcprof::cli
