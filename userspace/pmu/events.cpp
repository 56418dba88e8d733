// SPDX-License-Identifier: GPL-2.0-or-later
// The syntax around events' names: lists, groups, perf's modifiers and OProfile's fields.
#include "pmu/events.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "pmu/generic.h"
#include "pmu/names.h"

namespace dcprof::pmu {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr uint8_t kMostPrecise = 3;

/// Splits at the commas that are outside {groups} and pmu/terms/.
std::vector<std::string_view> split_list(std::string_view list) {
    std::vector<std::string_view> items;
    bool in_terms = false;
    int depth = 0;
    size_t start = 0;
    for (size_t at = 0; at <= list.size(); at++) {
        const char letter = at < list.size() ? list[at] : ',';
        in_terms = in_terms != (letter == '/');
        depth += (letter == '{' ? 1 : 0) - (letter == '}' ? 1 : 0);
        if (depth < 0 || depth > 1) {
            fail_usage("the braces in '{}' do not make a group; write {{a,b}}", list);
        }
        if (letter == ',' && depth == 0 && !in_terms) {
            items.push_back(trim(list.substr(start, at - start)));
            start = at + 1;
        }
    }
    if (start <= list.size()) {
        fail_usage("'{}' lacks its closing '{}'", list, in_terms ? '/' : '}');
    }
    std::erase(items, "");
    if (items.empty()) {
        fail_usage("an event has no name; see dcprof list");
    }
    return items;
}

/// Unlike split(), this keeps the empty ones, which stand for defaults.
std::vector<std::string_view> split_fields(std::string_view text) {
    std::vector<std::string_view> fields;
    for (size_t colon = 0; colon != kNone; text.remove_prefix(colon + 1)) {
        colon = text.find(':');
        fields.push_back(text.substr(0, colon));
    }
    return fields;
}

bool starts_with_digit(std::string_view text) {
    return !text.empty() && text.front() >= '0' && text.front() <= '9';
}

void apply_modifiers(std::string_view letters, Event& event) {
    const auto has = [&](std::string_view any) { return letters.find_first_of(any) != kNone; };
    if (const size_t wrong = letters.find_first_not_of("uUkKhIGHpPSDWe"); wrong != kNone) {
        fail_usage("'{}' after event '{}' is no modifier; use some of u k h I G H p P S D W e",
                   letters[wrong], event.name);
    }
    if (has("uUkKh")) {
        // A group's modes add to those that its member chose.
        const bool adds = event.modes_chosen;
        event.user = has("uU") || (adds && event.user);
        event.kernel = has("kK") || (adds && event.kernel);
        event.hypervisor = has("h") || (adds && event.hypervisor);
        event.modes_chosen = true;
    }
    if (has("GH")) {
        event.guest = has("G");
        event.host = has("H");
    }
    const auto precise = event.precise + std::count(letters.begin(), letters.end(), 'p');
    if (precise > kMostPrecise) {
        fail_usage("event '{}' can have at most ppp", event.name);
    }
    event.most_precise |= has("P");
    event.precise = event.most_precise ? kMostPrecise : static_cast<uint8_t>(precise);
    event.idle &= !has("I");
    event.pinned |= has("D");
    event.exclusive |= has("e");
    event.weak_group |= has("W");

    // S asks for what every group does here, and W is no part of what is measured.
    std::string shown(letters);
    std::erase_if(shown, [](char letter) { return letter == 'S' || letter == 'W'; });
    std::replace(shown.begin(), shown.end(), 'U', 'u');
    std::replace(shown.begin(), shown.end(), 'K', 'k');
    if (!shown.empty()) {
        event.name += (event.name.ends_with('/') ? "" : ":") + shown;
    }
}

std::vector<Event> with_modifiers(std::vector<Event> events, std::string_view letters) {
    letters.remove_prefix(letters.starts_with(':') ? 1 : 0);
    for (Event& event : events) {
        apply_modifiers(letters, event);
    }
    return events;
}

class Parser {
public:
    Parser(Purpose purpose, const std::string& sysfs) : purpose_(purpose), names_(sysfs) {}

    void add_list(std::string_view list, std::vector<Event>& events) {
        for (const std::string_view item : split_list(list)) {
            std::ranges::copy(item.starts_with('{') ? group(item) : single(item),
                              std::back_inserter(events));
        }
    }

private:
    std::vector<Event> group(std::string_view spec);
    std::vector<Event> single(std::string_view spec);
    std::vector<Event> in_perf_style(std::string_view spec);
    std::vector<Event> in_oprofile_style(std::string_view spec, std::string_view name,
                                         std::vector<std::string_view> fields);

    Purpose purpose_;
    Names names_;
    uint32_t groups_ = 0;
};

std::vector<Event> Parser::group(std::string_view spec) {
    const size_t close = spec.rfind('}');
    std::vector<Event> members;
    add_list(spec.substr(1, close - 1), members);
    members = with_modifiers(std::move(members), spec.substr(close + 1));

    // A group cannot span PMUs, so a hybrid machine gets one for each type of core. Members that
    // are at home on every CPU join each of them.
    std::vector<std::vector<uint32_t>> places;
    for (const Event& member : members) {
        if (!member.cpus.empty() && std::count(places.begin(), places.end(), member.cpus) == 0) {
            places.push_back(member.cpus);
        }
    }
    places.resize(std::max<size_t>(places.size(), 1));
    std::vector<Event> events;
    for (const std::vector<uint32_t>& place : places) {
        groups_++;
        for (const Event& member : members) {
            if (member.cpus.empty() || member.cpus == place) {
                events.push_back(member);
                events.back().cpus = place;
                events.back().group = groups_;
            }
        }
    }
    return events;
}

std::vector<Event> Parser::single(std::string_view spec) {
    if (const size_t open = spec.find('/'); open != kNone) {
        const size_t close = spec.rfind('/');
        const std::string_view terms = spec.substr(open + 1, close - open - 1);
        return with_modifiers(names_.find_by_terms(spec.substr(0, open), terms),
                              spec.substr(close + 1));
    }
    // libpfm4's "table::" belongs to the name.
    const size_t table = spec.find("::");
    const bool has_table = table != kNone && table == spec.find(':') && table + 2 < spec.size() &&
                           !starts_with_digit(spec.substr(table + 2));
    const size_t colon = spec.find(':', has_table ? table + 2 : 0);
    if (colon != kNone) {
        const std::vector<std::string_view> fields = split_fields(spec.substr(colon + 1));
        const bool ends_in_mode =
            fields.size() > 1 && (fields.back() == "0" || fields.back() == "1");
        if (parse_c_number(fields.front()) || ends_in_mode) {
            return in_oprofile_style(spec, spec.substr(0, colon), fields);
        }
    }
    return in_perf_style(spec);
}

std::vector<Event> Parser::in_perf_style(std::string_view spec) {
    const size_t colon = spec.rfind(':');
    const std::string_view name = spec.substr(0, colon);
    const std::string_view last = colon == kNone ? "" : spec.substr(colon + 1);
    // A unit mask may be spelt like modifiers (L2_LINES_IN:S), but not like the common ones.
    const bool plainly_modifiers =
        !last.empty() && (last.find_first_not_of("ukhp") == kNone || find_generic(name));
    if (!plainly_modifiers) {
        if (std::vector<Event> events = names_.find(spec); !events.empty()) {
            return events;
        }
    }
    const bool may_be_modifiers = plainly_modifiers || (!last.empty() && last.size() <= 4) ||
                                  last.find_first_not_of("ukhIGHpPSDWe") == kNone;
    if (colon == kNone || !may_be_modifiers) {
        names_.reject(spec);
    }
    std::vector<Event> events = names_.find(name);
    if (events.empty()) {
        names_.reject(plainly_modifiers ? name : spec);
    }
    return with_modifiers(std::move(events), last);
}

std::vector<Event> Parser::in_oprofile_style(std::string_view spec, std::string_view name,
                                             std::vector<std::string_view> fields) {
    const bool has_count = purpose_ == Purpose::sampling;
    const std::string_view form =
        has_count ? "name:count[:unitmask[:kernel[:user]]]" : "name[:unitmask[:kernel[:user]]]";
    uint64_t period = 0;
    if (has_count) {
        period = parse_c_number(fields.front()).value_or(0);
        if (period == 0) {
            fail_usage("the count in '{}' must be a number above 0; write {}", spec, form);
        }
        fields.erase(fields.begin());
    }
    if (fields.size() > 3) {
        fail_usage("'{}' has too many fields; write {}", spec, form);
    }
    fields.resize(3);
    for (const std::string_view mode : {fields[1], fields[2]}) {
        if (!mode.empty() && parse_c_number(mode).value_or(2) > 1) {
            fail_usage("kernel and user in '{}' must be 0 or 1; write {}", spec, form);
        }
    }
    const bool kernel = parse_c_number(fields[1]).value_or(1) == 1;
    const bool user = parse_c_number(fields[2]).value_or(1) == 1;
    if (!kernel && !user) {
        fail_usage("'{}' leaves out both kernel and user mode, so it would count nothing", spec);
    }
    std::vector<Event> events = names_.find_with_mask(name, fields[0]);
    if (events.empty()) {
        names_.reject(name);
    }
    for (Event& event : events) {
        event.period = period;
        if (kernel != user) {
            apply_modifiers(kernel ? "k" : "u", event);
        }
    }
    return events;
}

}  // namespace

std::vector<Event> parse_events(const std::vector<std::string>& specs, Purpose purpose,
                                const std::string& sysfs) {
    Parser parser(purpose, sysfs);
    std::vector<Event> events;
    for (const std::string& spec : specs) {
        parser.add_list(spec, events);
    }
    return events;
}

std::vector<Event> default_events() {
    return parse_events({"cycles"});
}

Event timer_event() {
    return parse_events({"cpu-clock"}).front();
}

bool is_probe(const Event& event) {
    if (event.type <= event_type::kRaw) {
        return event.type == event_type::kTracepoint;
    }
    return std::ranges::any_of(read_pmus(kSysfs), [&](const Pmu& pmu) {
        return pmu.type() == event.type &&
               (pmu.name().ends_with("probe") || pmu.name() == "breakpoint");
    });
}

bool has_core_pmu() {
    return !read_core_pmus(kSysfs).empty();
}

}  // namespace dcprof::pmu
