// SPDX-License-Identifier: GPL-2.0-or-later
// Dates and times of day, as people type them.
#pragma once

#include <string_view>

#include "base/units.h"

namespace dcprof {

/// The Unix time of "2026-03-01 14:30[:15.5]" or "2026-03-01", local unless "Z", "UTC" or an
/// offset follows; "14:30" today; "10m ago", "-10m" or "10m"; "now", "today" or "yesterday"; or
/// seconds since 1970, with or without "@". Anything else is a usage error.
Nanoseconds parse_moment(std::string_view text, Nanoseconds now);

}  // namespace dcprof
