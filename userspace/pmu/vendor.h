// SPDX-License-Identifier: GPL-2.0-or-later
// The events of the CPU's own manual, from libpfm4's tables. The library is set up by the first
// call, so a command that names only generic events never pays for it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/session.h"

namespace dcprof::pmu {

struct UnitMask {
    std::string name;
    std::string description;
    uint64_t value = 0;
    bool is_default = false;
};

struct VendorEvent {
    std::string table;
    std::string name;
    std::string description;
    uint64_t code = 0;
    std::vector<UnitMask> masks;
};

/// A PMU as libpfm4 knows it, such as "skl".
struct VendorTable {
    std::string name;
    std::string description;
    bool is_core = false;
    bool is_present = false;
};

/// Those of every machine of this architecture; this machine's most exact one comes first.
std::vector<VendorTable> vendor_tables();
std::vector<VendorEvent> vendor_events(const std::string& table);

/// "[table::]NAME[:MASK...][:attribute=value...]". Empty if the name is unknown; a known name
/// with a wrong mask or attribute gives `problem` as well.
std::optional<Event> find_vendor_event(const std::string& spec, std::string& problem);

}  // namespace dcprof::pmu
