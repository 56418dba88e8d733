// SPDX-License-Identifier: GPL-2.0-or-later
// Dates and times of day, as people type them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/units.h"

namespace dcprof {

/// The Unix time of "2026-03-01 14:30[:15.5]", "2026-03-01" or "20260301[T1430[15]]", local unless
/// "Z", "UTC" or an offset follows; "14:30" today; "10m ago", "-10m" or "10m"; "now", "today" or
/// "yesterday"; or seconds since 1970, with or without "@". Anything else is a usage error, as is
/// a number that could be a year, a time of day or seconds, such as 1430.
Nanoseconds parse_moment(std::string_view text, Nanoseconds now);
std::optional<Nanoseconds> moment_if_valid(std::string_view text, Nanoseconds now);

/// "2026-03-01T14:30:15Z".
std::string format_moment(Nanoseconds time);

}  // namespace dcprof
