// SPDX-License-Identifier: GPL-2.0-or-later
// All the events that have names on this machine.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "pmu/events.h"

namespace dcprof::pmu {

struct UnitMask {
    std::string name;
    std::string description;
    uint64_t value = 0;
    bool is_default = false;
};

struct ListedEvent {
    /// "hardware", "software", "cache", "oprofile", "tracepoint", a PMU's name, or a vendor
    /// table's.
    std::string kind;
    std::string name;  ///< As parse_events() takes it.
    std::string alias;
    std::string description;
    uint64_t code = 0;
    std::vector<UnitMask> masks;
    /// Every machine has the name, but only trying tells whether this one has the event.
    bool is_generic = false;

    uint64_t default_mask() const {
        uint64_t value = 0;
        for (const UnitMask& mask : masks) {
            value |= mask.is_default ? mask.value : 0;
        }
        return value;
    }
};

/// A PMU as libpfm4 knows it, such as "skl".
struct VendorTable {
    std::string name;
    std::string description;
    bool is_core = false;
    bool is_present = false;
};

std::vector<ListedEvent> list_events(const std::string& sysfs = kSysfs);

/// Those of every machine of this architecture; this machine's most exact one comes first.
std::vector<VendorTable> vendor_tables();
/// Those of one vendor table, which may be another machine's.
std::vector<ListedEvent> list_table(const VendorTable& table);

/// By its name, or as OProfile names a type of CPU: "i386/haswell". Throws a usage error.
VendorTable find_table(std::string_view name);

}  // namespace dcprof::pmu
