// SPDX-License-Identifier: GPL-2.0-or-later
// Events by name. Documentation/events.md has the syntax.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/session.h"

namespace dcprof::pmu {

constexpr const char* kSysfs = "/sys";

/// OProfile writes a count after the name for sampling, and none for counting.
enum class Purpose : uint8_t { sampling, counting };

/// Each of `specs` may be a list with commas and {groups}. On a hybrid machine one name gives an
/// event for each type of core. Period and frequency stay 0 unless a spec gives one.
/// Throws a usage error, with the nearest names for one that is unknown.
std::vector<Event> parse_events(const std::vector<std::string>& specs,
                                Purpose purpose = Purpose::sampling,
                                const std::string& sysfs = kSysfs);

/// Cycles, on each type of core.
std::vector<Event> default_events();

/// cpu-clock, which needs no PMU.
Event timer_event();

/// Whether it marks a place in the code, as a tracepoint, a kprobe or a uprobe does.
bool is_probe(const Event& event);

/// Whether the kernel has a driver for the CPU's own counters.
bool has_core_pmu();

}  // namespace dcprof::pmu
