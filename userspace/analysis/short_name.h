// SPDX-License-Identifier: GPL-2.0-or-later
// The names of functions as people say them.
#pragma once

#include <string>
#include <string_view>

namespace dcprof::analysis {

/// Without return type, template arguments and parameters: "std::vector::push_back". A name that
/// has none of these, or whose brackets do not pair up, stays as it is.
std::string short_name(std::string_view name);

/// Printable, and at most so many characters: the whole name, or else the short one, or else the
/// part of that which tells most.
std::string name_to_fit(std::string_view name, size_t columns);

}  // namespace dcprof::analysis
