// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the descriptions of PMUs, as the kernel's ABI documents sysfs-bus-event_source-devices-*
// lay them out.
#include "pmu/sysfs.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

namespace dcprof::pmu {
namespace {

constexpr unsigned kConfigBits = 64;

/// Nothing in sysfs says that a PMU writes to an AUX area, so they are known by name.
constexpr auto kTracingPmus =
    std::to_array<std::string_view>({"intel_pt", "intel_bts", "cs_etm", "arm_spe", "hisi_ptt"});

bool is_core_pmu(const std::string& name, const std::string& folder) {
    return name == "cpu" || path_exists(folder + "/cpus");
}

std::optional<std::string> find_name(const std::vector<std::string>& names, std::string_view name) {
    const std::string wanted = lower_case(name);
    for (const std::string& candidate : names) {
        if (lower_case(candidate) == wanted) {
            return candidate;
        }
    }
    return std::nullopt;
}

uint64_t* config_named(std::string_view name, Event& event) {
    if (name == "config") {
        return &event.config;
    }
    if (name == "config1") {
        return &event.config1;
    }
    if (name == "config2") {
        return &event.config2;
    }
    return name == "config3" ? &event.config3 : nullptr;
}

std::string tracepoint_folder(const std::string& sysfs) {
    const std::string folder = sysfs + "/kernel/tracing/events";
    return path_exists(folder) ? folder : sysfs + "/kernel/debug/tracing/events";
}

}  // namespace

Pmu::Pmu(std::string name, std::string folder)
    : name_(std::move(name)),
      folder_(std::move(folder)),
      type_(static_cast<uint32_t>(parse_unsigned(read_first_line(folder_ + "/type")).value_or(0))),
      is_core_(is_core_pmu(name_, folder_)) {
    const std::string list = read_first_line(folder_ + (is_core_ ? "/cpus" : "/cpumask"));
    if (!list.empty()) {
        cpus_ = parse_number_list(list);
        per_socket_ = !is_core_ && !name_.starts_with("arm_spe");
    }
}

std::vector<std::string> Pmu::event_names() const {
    std::vector<std::string> names = list_folder(folder_ + "/events");
    std::erase_if(names, [](const std::string& name) {
        return name.ends_with(".scale") || name.ends_with(".unit") || name.ends_with(".per-pkg") ||
               name.ends_with(".snapshot");
    });
    return names;
}

std::string Pmu::terms_of(const std::string& event_name) const {
    return read_first_line(folder_ + "/events/" + event_name);
}

std::optional<std::string> Pmu::find_event(std::string_view name) const {
    return find_name(event_names(), name);
}

std::vector<std::string> Pmu::field_names() const {
    return list_folder(folder_ + "/format");
}

Event Pmu::blank_event() const {
    Event event{.type = type_};
    event.cpus = cpus_;
    event.per_socket = per_socket_;
    event.has_aux = std::any_of(kTracingPmus.begin(), kTracingPmus.end(),
                                [&](std::string_view known) { return name_.starts_with(known); });
    return event;
}

void Pmu::apply_event(const std::string& event_name, Event& event) const {
    const std::string terms = terms_of(event_name);
    for (const std::string_view term : split(terms, ',')) {
        const size_t equals = term.find('=');
        const std::string_view text =
            equals == std::string_view::npos ? "1" : term.substr(equals + 1);
        if (text == "?") {
            continue;  // The user gives this one.
        }
        const std::optional<uint64_t> value = parse_c_number(text);
        if (!value || !set_field(term.substr(0, equals), *value, event)) {
            fail("cannot use {}/{}/: the kernel describes it with the unknown term '{}'", name_,
                 event_name, term);
        }
    }
    const std::string path = folder_ + "/events/" + event_name;
    const double scale = std::strtod(read_first_line(path + ".scale").c_str(), nullptr);
    event.scale = scale > 0 ? scale : 1;
    event.scaled_unit = read_first_line(path + ".unit");
    event.description = terms;
}

bool Pmu::set_field(std::string_view field, uint64_t value, Event& event) const {
    if (uint64_t* whole = config_named(lower_case(field), event)) {
        *whole = value;
        return true;
    }
    const std::optional<std::string> name = find_name(field_names(), field);
    if (!name) {
        return false;
    }
    // "config:0-7,32-35" spreads the value over those bits, the lowest first.
    const std::string format = read_first_line(folder_ + "/format/" + *name);
    const size_t colon = format.find(':');
    uint64_t* config = config_named(format.substr(0, colon), event);
    if (config == nullptr || colon == std::string::npos) {
        fail("cannot set {} of {}: its format '{}' is unknown to this release", *name, name_,
             format);
    }
    const std::vector<uint32_t> bits = parse_number_list(format.substr(colon + 1));
    if (bits.size() < kConfigBits && value >> bits.size() != 0) {
        fail_usage("{:#x} is too large for {} of {}, which has {} bits", value, *name, name_,
                   bits.size());
    }
    if (*name == "umask") {
        event.unit_mask = value;
    }
    for (const uint32_t bit : bits) {
        if (bit < kConfigBits) {
            *config = (*config & ~(uint64_t{1} << bit)) | (value & 1) << bit;
        }
        value >>= 1;
    }
    return true;
}

std::vector<Pmu> read_pmus(const std::string& sysfs, bool only_cores) {
    const std::string devices = sysfs + "/bus/event_source/devices/";
    std::vector<Pmu> pmus;
    for (const std::string& name : list_folder(devices)) {
        if (!only_cores || is_core_pmu(name, devices + name)) {
            pmus.emplace_back(name, devices + name);
        }
    }
    return pmus;
}

std::vector<Pmu> read_core_pmus(const std::string& sysfs) {
    std::vector<Pmu> cores = read_pmus(sysfs, true);
    // A type of core whose CPUs are all offline has an empty list, which must not mean "all".
    if (cores.size() > 1) {
        std::erase_if(cores, [](const Pmu& pmu) { return pmu.cpus().empty(); });
    }
    std::ranges::sort(cores, {}, &Pmu::cpus);
    return cores;
}

std::optional<uint64_t> parse_c_number(std::string_view text) {
    if (text.starts_with("0x") || text.starts_with("0X")) {
        return parse_unsigned(text.substr(2), 16);
    }
    return parse_unsigned(text, text.starts_with('0') ? 8 : 10);
}

std::optional<Event> find_tracepoint(const std::string& sysfs, std::string_view name) {
    const std::vector<std::string_view> parts = split(name, ':');
    if (parts.size() != 2) {
        return std::nullopt;
    }
    const std::string folder = tracepoint_folder(sysfs);
    const std::optional<std::string> system = find_name(list_folder(folder), parts[0]);
    const std::optional<std::string> point =
        system ? find_name(list_folder(folder + "/" + *system), parts[1]) : std::nullopt;
    if (!system || !point) {
        return std::nullopt;
    }
    const std::optional<uint64_t> id =
        parse_unsigned(read_first_line(fmt::format("{}/{}/{}/id", folder, *system, *point)));
    if (!id) {
        return std::nullopt;
    }
    return Event{.name = *system + ":" + *point,
                 .description = "Tracepoint",
                 .type = event_type::kTracepoint,
                 .config = *id};
}

std::vector<std::string> tracepoint_names(const std::string& sysfs) {
    const std::string folder = tracepoint_folder(sysfs);
    std::vector<std::string> names;
    for (const std::string& system : list_folder(folder)) {
        for (const std::string& point : list_folder(fmt::format("{}/{}", folder, system))) {
            if (point != "enable" && point != "filter") {
                names.push_back(fmt::format("{}:{}", system, point));
            }
        }
    }
    return names;
}

}  // namespace dcprof::pmu
