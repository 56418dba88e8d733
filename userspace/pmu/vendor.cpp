// SPDX-License-Identifier: GPL-2.0-or-later
// The events of the CPU's own manual, from libpfm4's tables. The library is set up by the first
// call, so a command that names only generic events never pays for it.
#include <perfmon/pfmlib_perf_event.h>

#include <algorithm>

#include "base/error.h"
#include "base/shared_library.h"
#include "base/text.h"
#include "pmu/listing.h"
#include "pmu/names.h"

namespace dcprof::pmu {
namespace {

struct Pfm : SharedLibrary {
    DCPROF_BOUND(pfm_get_event_attr_info);
    DCPROF_BOUND(pfm_get_event_info);
    DCPROF_BOUND(pfm_get_event_next);
    DCPROF_BOUND(pfm_get_os_event_encoding);
    DCPROF_BOUND(pfm_get_pmu_info);
    DCPROF_BOUND(pfm_initialize);
    DCPROF_BOUND(pfm_strerror);
};

const Pfm& pfm() {
    static const Pfm library{SharedLibrary("libpfm.so.4")};
    if (!library.is_complete()) {
        fail("the names of the processor's own events need libpfm.so.4; install libpfm4");
    }
    return library;
}

bool library_is_ready() {
    static const bool ready = pfm().pfm_initialize() == PFM_SUCCESS;
    return ready;
}

std::string text_or_empty(const char* text) {
    return text != nullptr ? text : "";
}

/// Without the library's own tables of generic events, which pmu/generic.h has.
std::vector<pfm_pmu_info_t> all_tables() {
    std::vector<pfm_pmu_info_t> tables;
    // The library may be newer than its header, so PFM_PMU_MAX does not bound the numbers.
    constexpr int kMostTables = 4096;
    for (int number = 1; library_is_ready() && number < kMostTables; number++) {
        pfm_pmu_info_t info{.size = sizeof info};
        if (pfm().pfm_get_pmu_info(static_cast<pfm_pmu_t>(number), &info) == PFM_SUCCESS &&
            info.type != PFM_PMU_TYPE_OS_GENERIC) {
            tables.push_back(info);
        }
    }
    return tables;
}

ListedEvent describe_event(const char* table, const pfm_event_info_t& info) {
    ListedEvent event{.kind = table,
                      .name = info.name,
                      .description = text_or_empty(info.desc),
                      .code = info.code};
    for (int index = 0; index < info.nattrs; index++) {
        pfm_event_attr_info_t attribute{.size = sizeof attribute};
        if (pfm().pfm_get_event_attr_info(info.idx, index, PFM_OS_NONE, &attribute) ==
                PFM_SUCCESS &&
            attribute.type == PFM_ATTR_UMASK) {
            event.masks.push_back({attribute.name, text_or_empty(attribute.desc), attribute.code,
                                   attribute.is_dfl != 0});
        }
    }
    return event;
}

/// `full_name` is the library's own spelling of an event, with the masks that it chose.
uint64_t unit_mask_in(const ListedEvent& event, std::string_view full_name) {
    uint64_t value = 0;
    for (const std::string_view part : split(full_name, ':')) {
        if (part.starts_with("0x")) {
            value |= parse_unsigned(part.substr(2), 16).value_or(0);
        }
        for (const UnitMask& mask : event.masks) {
            value |= mask.name == part ? mask.value : 0;
        }
    }
    return value;
}

}  // namespace

std::vector<VendorTable> vendor_tables() {
    std::vector<VendorTable> tables;
    for (const pfm_pmu_info_t& info : all_tables()) {
        tables.push_back({info.name, text_or_empty(info.desc), info.type == PFM_PMU_TYPE_CORE,
                          info.is_present != 0});
    }
    std::stable_partition(tables.begin(), tables.end(), [](const VendorTable& table) {
        return table.is_present && table.is_core && table.name != "ix86arch";
    });
    return tables;
}

std::vector<ListedEvent> list_table(const VendorTable& table) {
    std::vector<ListedEvent> events;
    for (const pfm_pmu_info_t& pmu : all_tables()) {
        for (int index = table.name == pmu.name ? pmu.first_event : -1; index != -1;
             index = pfm().pfm_get_event_next(index)) {
            pfm_event_info_t info{.size = sizeof info};
            if (pfm().pfm_get_event_info(index, PFM_OS_NONE, &info) == PFM_SUCCESS) {
                events.push_back(describe_event(pmu.name, info));
            }
        }
    }
    return events;
}

std::optional<Event> find_vendor_event(const std::string& spec, std::string& problem) {
    if (!library_is_ready()) {
        return std::nullopt;
    }
    perf_event_attr attr{};
    char* full_name = nullptr;
    pfm_perf_encode_arg_t argument{.attr = &attr, .fstr = &full_name, .size = sizeof argument};
    const int status = pfm().pfm_get_os_event_encoding(spec.c_str(), PFM_PLM0 | PFM_PLM3,
                                                       PFM_OS_PERF_EVENT_EXT, &argument);
    const std::string spelling = text_or_empty(full_name);
    free(full_name);
    pfm_event_info_t info{.size = sizeof info};
    if (status != PFM_SUCCESS ||
        pfm().pfm_get_event_info(argument.idx, PFM_OS_NONE, &info) != PFM_SUCCESS) {
        problem = status == PFM_ERR_NOTFOUND ? "" : pfm().pfm_strerror(status);
        return std::nullopt;
    }
    Event event{.name = spec,
                .description = text_or_empty(info.desc),
                .type = attr.type,
                .config = attr.config,
                .config1 = attr.config1,
                .config2 = attr.config2,
                .unit_mask = unit_mask_in(describe_event("", info), spelling),
                .user = attr.exclude_user == 0,
                .kernel = attr.exclude_kernel == 0,
                .precise = static_cast<uint8_t>(attr.precise_ip)};
    (attr.freq != 0 ? event.frequency : event.period) = attr.sample_period;
    event.modes_chosen = !event.user || !event.kernel;
    return event;
}

}  // namespace dcprof::pmu
