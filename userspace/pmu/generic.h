// SPDX-License-Identifier: GPL-2.0-or-later
// The events that the kernel names the same way on every machine.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "model/session.h"

namespace dcprof::pmu {

/// A hardware or cache event names the PMU of one type of core in the top half of its config.
constexpr unsigned kPmuTypeShift = 32;

inline bool is_generic_hardware(const Event& event) {
    return event.type == event_type::kHardware || event.type == event_type::kCache;
}

/// Older arm64 kernels take no PMU in a generic event's config, and go by the event's CPU. After a
/// refusal this takes it out, and returns whether there was one.
inline bool leave_pmu_to_kernel(Event& event) {
    if (!is_generic_hardware(event) || event.config >> kPmuTypeShift == 0) {
        return false;
    }
    event.config &= UINT32_MAX;
    return true;
}

struct GenericEvent {
    Event event;
    std::string alias;
};

/// Hardware, software and cache events, in that order.
std::vector<GenericEvent> generic_events();

/// In any letter case, with '_' for '-', and with perf's other spellings of cache events.
std::optional<Event> find_generic(std::string_view name);

/// OProfile's names for what the kernel has a generic event for, such as CPU_CLK_UNHALTED. They
/// work with that event's own unit mask or with 0, even on a CPU that no table knows.
std::optional<Event> find_oprofile_classic(std::string_view name, uint64_t unit_mask);
std::vector<Event> oprofile_classics();

}  // namespace dcprof::pmu
