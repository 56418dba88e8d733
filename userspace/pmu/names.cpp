// SPDX-License-Identifier: GPL-2.0-or-later
// The order in which names are looked up, and what they mean on a hybrid machine.
#include "pmu/names.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "pmu/generic.h"
#include "pmu/listing.h"

namespace dcprof::pmu {
namespace {

/// "r1a8" or "r0x1a8".
std::optional<uint64_t> raw_code(std::string_view name) {
    const std::string text = lower_case(name);
    if (!text.starts_with('r')) {
        return std::nullopt;
    }
    return parse_unsigned(std::string_view(text).substr(text.starts_with("r0x") ? 3 : 1), 16);
}

/// "imc" and "uncore_imc" both stand for uncore_imc_0, uncore_imc_1 and so on.
bool is_called(const Pmu& pmu, const std::string& wanted) {
    const std::string name = lower_case(pmu.name());
    const size_t dash = name.rfind('_');
    const bool numbered = dash != std::string::npos && parse_unsigned(name.substr(dash + 1));
    const std::string family = numbered ? name.substr(0, dash) : name;
    return name == wanted || family == wanted || family == "uncore_" + wanted ||
           (wanted == "cpu" && pmu.is_core());
}

std::string hint(std::string_view word, const std::vector<std::string>& known,
                 std::string_view otherwise) {
    const std::vector<std::string> nearest = nearest_words(word, known);
    return nearest.empty() ? std::string(otherwise)
                           : fmt::format("did you mean {}?", join(nearest, " or "));
}

}  // namespace

const std::vector<Pmu>& Names::pmus() {
    return pmus_ ? *pmus_ : pmus_.emplace(read_pmus(sysfs_));
}

const std::vector<Pmu>& Names::cores() {
    return cores_ ? *cores_ : cores_.emplace(read_core_pmus(sysfs_));
}

std::vector<Event> Names::on_each_core_type(const Event& event) {
    if ((!is_generic_hardware(event) && event.type != event_type::kRaw) || cores().size() < 2) {
        return {event};
    }
    std::vector<Event> events;
    for (const Pmu& core : cores()) {
        Event& copy = events.emplace_back(event);
        copy.name = fmt::format("{}/{}/", core.name(), event.name);
        copy.cpus = core.cpus();
        if (is_generic_hardware(event)) {
            copy.config |= uint64_t{core.type()} << kPmuTypeShift;
        } else {
            copy.type = core.type();
        }
    }
    return events;
}

std::vector<Event> Names::find_in_sysfs(std::string_view name, uint64_t unit_mask) {
    std::vector<Event> events;
    for (const Pmu& pmu : pmus()) {
        const std::optional<std::string> known = pmu.find_event(name);
        if (!known) {
            continue;
        }
        Event event = pmu.blank_event();
        pmu.apply_event(*known, event);
        const bool is_plain = pmu.is_core() && cores().size() == 1;
        event.name = is_plain ? *known : fmt::format("{}/{}/", pmu.name(), *known);
        if (unit_mask == 0 || pmu.set_field("umask", unit_mask, event)) {
            events.push_back(std::move(event));
        }
    }
    return events;
}

std::vector<Event> Names::find_by_vendor(const std::string& spec) {
    std::optional<Event> event = find_vendor_event(spec, vendor_problem_);
    if (!event) {
        return {};
    }
    if (is_generic_hardware(*event)) {
        return on_each_core_type(*event);
    }
    // The same code means something else on another type of core, so it stays on its own.
    for (const Pmu& pmu : pmus()) {
        if (pmu.type() == event->type) {
            event->cpus = pmu.cpus();
            event->per_socket = pmu.blank_event().per_socket;
        }
    }
    return {*event};
}

std::vector<Event> Names::find(std::string_view name) {
    std::optional<Event> event = find_generic(name);
    if (const std::optional<uint64_t> code = raw_code(name); code && !event) {
        event = {lower_case(name), "Raw code", event_type::kRaw, *code};
    }
    if (!event) {
        event = find_oprofile_classic(name, 0);
    }
    if (event) {
        return on_each_core_type(*event);
    }
    if (std::vector<Event> events = find_in_sysfs(name, 0); !events.empty()) {
        return events;
    }
    if (const std::optional<Event> tracepoint = find_tracepoint(sysfs_, name)) {
        return {*tracepoint};
    }
    return find_by_vendor(std::string(name));
}

std::vector<Event> Names::find_with_mask(std::string_view name, std::string_view mask) {
    const std::optional<uint64_t> number = mask.empty() ? 0 : parse_c_number(mask);
    if (!number) {
        return find_by_vendor(fmt::format("{}:{}", name, mask));
    }
    if (const std::optional<Event> classic = find_oprofile_classic(name, *number)) {
        return on_each_core_type(*classic);
    }
    std::vector<Event> events = *number == 0 ? find(name) : find_in_sysfs(name, *number);
    if (*number != 0) {
        for (Event& event : events) {
            event.name += fmt::format(":{:#04x}", *number);
        }
        if (events.empty() && (find_generic(name) || raw_code(name))) {
            fail_usage("event '{}' takes no unit mask; give 0 in place of {}", name, mask);
        }
    }
    if (events.empty() && !mask.empty()) {
        return find_by_vendor(fmt::format("{}:{:#04x}", name, *number));
    }
    return events;
}

void Names::apply_term(const Pmu& pmu, std::string_view term, Event& event) {
    const size_t equals = term.find('=');
    const std::string key = lower_case(trim(term.substr(0, equals)));
    const bool is_bare = equals == std::string_view::npos;
    std::string_view text = is_bare ? "1" : trim(term.substr(equals + 1));
    if (key == "name" && !is_bare) {
        if (text.size() >= 2 && text.front() == '\'' && text.back() == '\'') {
            text = text.substr(1, text.size() - 2);
        }
        event.name = text;
        return;
    }
    const std::optional<uint64_t> value = text.starts_with("0x") || text.starts_with("0X")
                                              ? parse_c_number(text)
                                              : parse_unsigned(text);
    if (!value) {
        fail_usage("'{}' in {}/{}/ is no number", text, pmu.name(), term);
    }
    if (key == "period" || key == "freq") {
        event.period = key == "period" ? *value : 0;
        event.frequency = key == "freq" ? *value : 0;
        return;
    }
    if (pmu.set_field(key, *value, event)) {
        return;
    }
    if (is_bare) {
        if (const std::optional<std::string> known = pmu.find_event(key)) {
            pmu.apply_event(*known, event);
            return;
        }
        if (const std::optional<uint64_t> code = raw_code(key)) {
            event.config = *code;
            return;
        }
        if (const auto generic = find_generic(key);
            generic && is_generic_hardware(*generic) && pmu.is_core()) {
            const uint64_t core_type = cores().size() > 1 ? pmu.type() : 0;
            event.type = generic->type;
            event.config = generic->config | core_type << kPmuTypeShift;
            return;
        }
    }
    std::vector<std::string> known = pmu.event_names();
    std::ranges::copy(pmu.field_names(), std::back_inserter(known));
    known.insert(known.end(), {"period", "freq", "name", "config"});
    fail_usage("{} has no event or term '{}'; {}", pmu.name(), key,
               hint(key, known, "see dcprof list " + pmu.name()));
}

Event Names::apply_terms(const Pmu& pmu, std::string_view terms) {
    Event event = pmu.blank_event();
    event.name = fmt::format("{}/{}/", pmu.name(), terms);
    if (pmu.name() == "intel_pt") {
        // Without these the trace has no branches and no times, and a decoder can do nothing.
        for (const char* field : {"pt", "branch", "tsc"}) {
            static_cast<void>(pmu.set_field(field, 1, event));
        }
    }
    for (const std::string_view term : split(terms, ',')) {
        apply_term(pmu, term, event);
    }
    return event;
}

std::vector<Event> Names::find_by_terms(std::string_view pmu_name, std::string_view terms) {
    std::vector<Event> events;
    std::vector<std::string> known;
    for (const Pmu& pmu : pmus()) {
        known.push_back(pmu.name());
        if (is_called(pmu, lower_case(pmu_name))) {
            events.push_back(apply_terms(pmu, terms));
        }
    }
    if (!events.empty()) {
        return events;
    }
    // "cycles/period=1000/": terms on an event that is known by name.
    events = find(pmu_name);
    for (Event& event : events) {
        const auto owner = std::ranges::find(pmus(), event.type, &Pmu::type);
        for (const std::string_view term : split(terms, ',')) {
            apply_term(owner != pmus().end() ? *owner : Pmu(event.name, "/dev/null"), term, event);
        }
    }
    if (events.empty()) {
        fail_usage("this machine has no PMU called '{}'; {}", pmu_name,
                   hint(pmu_name, known, "it has " + join(known, ", ")));
    }
    return events;
}

std::vector<std::string> Names::all_names() {
    std::vector<std::string> names;
    for (const ListedEvent& event : list_events(sysfs_)) {
        // An event of a PMU is also found without the PMU's name.
        names.emplace_back(event.name.ends_with('/') ? split(event.name, '/').back() : event.name);
        if (!event.alias.empty()) {
            names.push_back(event.alias);
        }
        for (const UnitMask& mask : event.masks) {
            names.push_back(event.name + ":" + mask.name);
        }
    }
    std::sort(names.begin(), names.end());
    names.erase(std::unique(names.begin(), names.end()), names.end());
    return names;
}

void Names::reject(std::string_view name) {
    if (!vendor_problem_.empty()) {
        const std::string_view event = name.substr(0, name.find(':'));
        fail_usage("cannot use event '{}': {}; see dcprof list {}", name, vendor_problem_, event);
    }
    const bool may_be_tracepoint =
        name.find(':') != std::string_view::npos && tracepoint_names(sysfs_).empty();
    fail_usage("unknown event '{}'; {}", name,
               hint(name, all_names(),
                    may_be_tracepoint ? "a tracepoint needs tracefs mounted and readable at "
                                        "/sys/kernel/tracing; for other events see dcprof list"
                                      : "see dcprof list"));
}

}  // namespace dcprof::pmu
