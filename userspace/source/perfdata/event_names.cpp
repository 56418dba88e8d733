// SPDX-License-Identifier: GPL-2.0-or-later
// From an attr to an event. One that the file does not name gets the name that perf shows for it.
#include <fmt/format.h>

#include "pmu/generic.h"
#include "source/perfdata/description.h"

namespace dcprof::source::perfdata {
namespace {

uint8_t precision_of(const perf::Attr& attr) {
    return attr.flags >> perf::flag::kPreciseShift & 3;
}

/// The letters after the colon: those that differ from what perf would do without them.
std::string modifiers_of(const perf::Attr& attr) {
    using namespace perf::flag;
    std::string letters;
    const auto unless = [&](uint64_t excluded, const char* letter) {
        letters += attr.has(excluded) ? "" : letter;
    };
    if (attr.has(kExcludeKernel | kExcludeUser | kExcludeHypervisor)) {
        unless(kExcludeKernel, "k");
        unless(kExcludeUser, "u");
        unless(kExcludeHypervisor, "h");
    }
    letters.append(precision_of(attr), 'p');
    if (attr.has(kExcludeHost) || attr.has(kExcludeGuest) != letters.empty()) {
        unless(kExcludeHost, "H");
        unless(kExcludeGuest, "G");
    }
    return letters.empty() ? "" : ":" + letters;
}

}  // namespace

std::string Description::name_from_attr(const perf::Attr& attr) const {
    if (attr.type == event_type::kTracepoint) {
        const auto named = tracepoint_names_.find(attr.config);
        return named != tracepoint_names_.end() ? named->second
                                                : fmt::format("tracepoint/config={}/", attr.config);
    }
    const auto pmu_name = [&](uint32_t type) {
        const auto named = pmu_names_.find(type);
        return named != pmu_names_.end() ? named->second : fmt::format("pmu{}", type);
    };
    const bool may_name_pmu = pmu::is_generic_hardware({.type = attr.type});
    const uint64_t core_type = may_name_pmu ? attr.config >> pmu::kPmuTypeShift : 0;
    const uint64_t config = attr.config - (core_type << pmu::kPmuTypeShift);

    static const std::vector<pmu::GenericEvent> generics = pmu::generic_events();
    for (const pmu::GenericEvent& generic : generics) {
        if (generic.event.type == attr.type && generic.event.config == config) {
            const std::string& name = generic.event.name;
            return (core_type != 0 ? pmu_name(core_type) + "/" + name + "/" : name) +
                   modifiers_of(attr);
        }
    }
    if (attr.type == event_type::kRaw) {
        return fmt::format("r{:x}{}", attr.config, modifiers_of(attr));
    }
    return fmt::format("{}/config={:#x}/", pmu_name(attr.type), attr.config);
}

Event Description::event(size_t index) const {
    const DescribedEvent& described = events_[index];
    const perf::Attr& attr = described.attr;
    const bool by_frequency = attr.has(perf::flag::kFrequency);
    return {.name = described.name.empty() ? name_from_attr(attr) : described.name,
            .type = attr.type,
            .config = attr.config,
            .config1 = attr.config1,
            .config2 = attr.config2,
            .period = by_frequency ? 0 : attr.period_or_frequency,
            .frequency = by_frequency ? attr.period_or_frequency : 0,
            .user = !attr.has(perf::flag::kExcludeUser),
            .kernel = !attr.has(perf::flag::kExcludeKernel),
            .unit = attr.is_clock() ? Unit::nanoseconds : Unit::events,
            .precise = precision_of(attr),
            .group = described.group};
}

}  // namespace dcprof::source::perfdata
