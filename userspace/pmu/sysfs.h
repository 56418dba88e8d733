// SPDX-License-Identifier: GPL-2.0-or-later
// The PMUs and tracepoints that the kernel describes under /sys.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/session.h"

namespace dcprof::pmu {

/// One folder of /sys/bus/event_source/devices. Names are matched in any letter case.
class Pmu {
public:
    Pmu(std::string name, std::string folder);

    const std::string& name() const { return name_; }
    uint32_t type() const { return type_; }
    /// Whether it has the CPU's own counters.
    bool is_core() const { return is_core_; }
    /// Empty if it is on every CPU.
    const std::vector<uint32_t>& cpus() const { return cpus_; }

    std::vector<std::string> event_names() const;
    /// The terms that an event's name stands for, such as "event=0x3c,umask=1".
    std::string terms_of(const std::string& event_name) const;
    /// The name as the kernel spells it.
    std::optional<std::string> find_event(std::string_view name) const;
    /// The fields of its configs, such as "event" and "umask".
    std::vector<std::string> field_names() const;

    /// An event of this PMU with nothing set.
    Event blank_event() const;
    /// Applies the terms, the scale and the unit of one of event_names().
    void apply_event(const std::string& event_name, Event& event) const;
    /// Returns false if there is no such field, and throws if the value does not fit it.
    [[nodiscard]] bool set_field(std::string_view field, uint64_t value, Event& event) const;

private:
    std::string name_;
    std::string folder_;
    uint32_t type_ = 0;
    bool is_core_ = false;
    bool per_socket_ = false;
    std::vector<uint32_t> cpus_;
};

std::vector<Pmu> read_pmus(const std::string& sysfs, bool only_cores = false);

/// Those of the CPU itself. A hybrid machine has several.
std::vector<Pmu> read_core_pmus(const std::string& sysfs);

/// A number as C reads it: 0x is hexadecimal, and a leading 0 is octal.
std::optional<uint64_t> parse_c_number(std::string_view text);

/// "sched:sched_switch". Empty too where tracefs is not mounted or may not be read.
std::optional<Event> find_tracepoint(const std::string& sysfs, std::string_view name);
std::vector<std::string> tracepoint_names(const std::string& sysfs);

}  // namespace dcprof::pmu
