// SPDX-License-Identifier: GPL-2.0-or-later
// Finds what one event's name stands for, among all the kinds of names.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pmu/sysfs.h"

namespace dcprof::pmu {

/// From libpfm4: "[table::]NAME[:MASK...][:attribute=value...]". Empty if the name is unknown; a
/// known name with a wrong mask or attribute gives `problem` as well.
std::optional<Event> find_vendor_event(const std::string& spec, std::string& problem);

/// A name gives several events where several PMUs have it, and none if it is unknown.
class Names {
public:
    explicit Names(std::string sysfs) : sysfs_(std::move(sysfs)) {}

    /// Tries generic, raw, sysfs, tracepoint and libpfm4 names, in that order.
    std::vector<Event> find(std::string_view name);
    /// With OProfile's unit mask: a number, a name, or empty for the default.
    std::vector<Event> find_with_mask(std::string_view name, std::string_view mask);
    /// "pmu/terms/". Throws a usage error if the PMU or a term is unknown.
    std::vector<Event> find_by_terms(std::string_view pmu_name, std::string_view terms);

    /// Throws the usage error for a name that was not found.
    [[noreturn]] void reject(std::string_view name);

private:
    const std::vector<Pmu>& pmus();
    const std::vector<Pmu>& cores();
    std::vector<Event> on_each_core_type(const Event& event);
    std::vector<Event> find_in_sysfs(std::string_view name, uint64_t unit_mask);
    std::vector<Event> find_by_vendor(const std::string& spec);
    Event apply_terms(const Pmu& pmu, std::string_view terms);
    void apply_term(const Pmu& pmu, std::string_view term, Event& event);
    std::vector<std::string> all_names();

    std::string sysfs_;
    std::optional<std::vector<Pmu>> pmus_;
    std::optional<std::vector<Pmu>> cores_;
    std::string vendor_problem_;
};

}  // namespace dcprof::pmu
