// SPDX-License-Identifier: GPL-2.0-or-later
// Gathers the names of each kind.
#include "pmu/listing.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "pmu/generic.h"
#include "pmu/sysfs.h"

namespace dcprof::pmu {
namespace {

ListedEvent listed_generic(std::string kind, const Event& event, std::string alias) {
    return {.kind = std::move(kind),
            .name = event.name,
            .alias = std::move(alias),
            .description = event.description,
            .code = event.config,
            .is_generic = true};
}

std::string letters_and_digits(std::string_view text) {
    std::string kept = lower_case(text);
    std::erase_if(kept, [](unsigned char letter) { return std::isalnum(letter) == 0; });
    return kept;
}

}  // namespace

std::vector<ListedEvent> list_events(const std::string& sysfs) {
    std::vector<ListedEvent> events;
    for (const auto& [event, alias] : generic_events()) {
        events.push_back(listed_generic(event.type == event_type::kHardware   ? "hardware"
                                        : event.type == event_type::kSoftware ? "software"
                                                                              : "cache",
                                        event, alias));
    }
    for (const Event& event : oprofile_classics()) {
        events.push_back(listed_generic("oprofile", event, ""));
    }
    for (const Pmu& pmu : read_pmus(sysfs)) {
        for (const std::string& name : pmu.event_names()) {
            events.push_back({.kind = pmu.name(),
                              .name = fmt::format("{}/{}/", pmu.name(), name),
                              .description = pmu.terms_of(name)});
        }
    }
    for (const VendorTable& table : vendor_tables()) {
        if (table.is_present) {
            std::ranges::copy(list_table(table), std::back_inserter(events));
        }
    }
    for (const std::string& name : tracepoint_names(sysfs)) {
        events.push_back({.kind = "tracepoint", .name = name});
    }
    return events;
}

VendorTable find_table(std::string_view name) {
    const std::vector<VendorTable> tables = vendor_tables();
    const std::string wanted = letters_and_digits(base_name(name));
    std::vector<std::string> cores;
    for (const VendorTable& table : tables) {
        if (letters_and_digits(table.name) == wanted) {
            return table;
        }
    }
    for (const VendorTable& table : tables) {
        if (!table.is_core) {
            continue;
        }
        if (!wanted.empty() &&
            letters_and_digits(table.description).find(wanted) != std::string::npos) {
            return table;
        }
        cores.push_back(table.name);
    }
    fail_usage("unknown CPU type '{}'; choose from {}", name, join(cores, ", "));
}

}  // namespace dcprof::pmu
