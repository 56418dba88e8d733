// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the function that a user means by a name.
#pragma once

#include "analysis/profile.h"

namespace dcprof::analysis {

/// Lets "parse" stand for "json::Reader::parse" too, unless a symbol is named just that.
void allow_any_scope(Profile& profile, std::vector<std::string>& patterns);

/// Whether any function that has been looked up so far, inlined or not, matches.
bool names_a_function(const Profile& profile, const std::vector<std::string>& patterns);

/// The short names that are nearest to one that matched nothing.
std::vector<std::string> nearest_functions(const Profile& profile, const std::string& name);

}  // namespace dcprof::analysis
