// SPDX-License-Identifier: GPL-2.0-or-later
// Parsing profile specifications.
#include "analysis/specification.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace dcprof::analysis {
namespace {

void add_names(std::vector<std::string>& names, std::string_view list) {
    const std::vector<std::string> more = split_names(list);
    if (more.empty()) {
        fail_usage("a name must follow the colon");
    }
    names.insert(names.end(), more.begin(), more.end());
}

void add_numbers(std::vector<uint32_t>& numbers, std::string_view list) {
    if (list == "all") {
        return;
    }
    const std::vector<uint32_t> more = parse_number_list(list);
    if (more.empty()) {
        fail_usage("a number must follow the colon");
    }
    const auto added = numbers.insert(numbers.end(), more.begin(), more.end());
    std::inplace_merge(numbers.begin(), added, numbers.end());
    numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
}

/// "1s-2.5s", "1,2.5" or "1..2.5"; either end may be left out.
TimeRange parse_time_range(std::string_view text) {
    const size_t dots = text.find("..");
    const size_t middle = dots != std::string_view::npos ? dots : text.find_first_of(",-");
    if (middle == std::string_view::npos) {
        fail_usage("'{}' is no range of time; write it like 1s-2.5s, 10s- or -500ms", text);
    }
    const std::string_view begin = trim(text.substr(0, middle));
    const std::string_view end = trim(text.substr(middle + (middle == dots ? 2 : 1)));
    const TimeRange range{begin.empty() ? 0 : parse_duration(begin),
                          end.empty() ? TimeRange{}.end : parse_duration(end)};
    if (range.begin >= range.end) {
        fail_usage("the range must end after it begins");
    }
    return range;
}

void add_label(Filter& filter, std::string_view text) {
    const size_t equals = text.find('=');
    if (equals == 0 || equals == std::string_view::npos) {
        fail_usage("write label:KEY=VALUE, such as label:host=web1");
    }
    filter.labels[std::string(text.substr(0, equals))].include.emplace_back(
        text.substr(equals + 1));
}

struct Tag {
    std::string_view name;
    void (*add)(Specification& to, std::string_view value);
};

// clang-format off
constexpr std::array kTags = {
    Tag{"archive:",           [](auto& to, auto value) { to.archives.emplace_back(value); }},
    Tag{"input:",             [](auto& to, auto value) { to.inputs.emplace_back(value); }},
    Tag{"session:",           [](auto& to, auto value) { add_names(to.sessions.include, value); }},
    Tag{"session-exclude:",   [](auto& to, auto value) { add_names(to.sessions.exclude, value); }},
    Tag{"image:",             [](auto& to, auto value) { add_names(to.filter.images.include, value); }},
    Tag{"image-exclude:",     [](auto& to, auto value) { add_names(to.filter.images.exclude, value); }},
    Tag{"lib-image:",         [](auto& to, auto value) { add_names(to.filter.libraries.include, value); }},
    Tag{"lib-image-exclude:", [](auto& to, auto value) { add_names(to.filter.libraries.exclude, value); }},
    Tag{"comm:",              [](auto& to, auto value) { add_names(to.filter.thread_names.include, value); }},
    Tag{"comm-exclude:",      [](auto& to, auto value) { add_names(to.filter.thread_names.exclude, value); }},
    Tag{"cgroup:",            [](auto& to, auto value) { add_names(to.filter.cgroups.include, value); }},
    Tag{"cgroup-exclude:",    [](auto& to, auto value) { add_names(to.filter.cgroups.exclude, value); }},
    Tag{"label:",             [](auto& to, auto value) { add_label(to.filter, value); }},
    Tag{"event:",             [](auto& to, auto value) { add_names(to.filter.events, value); }},
    Tag{"count:",             [](auto& to, auto value) { to.filter.count = parse_count(value); }},
    Tag{"unit-mask:",         [](auto& to, auto value) { to.filter.unit_mask = parse_count(value); }},
    Tag{"cpu:",               [](auto& to, auto value) { add_numbers(to.filter.cpus, value); }},
    Tag{"tgid:",              [](auto& to, auto value) { add_numbers(to.filter.pids, value); }},
    Tag{"pid:",               [](auto& to, auto value) { add_numbers(to.filter.pids, value); }},
    Tag{"tid:",               [](auto& to, auto value) { add_numbers(to.filter.tids, value); }},
    Tag{"time:",              [](auto& to, auto value) { to.filter.elapsed = parse_time_range(value); }},
};
// clang-format on

/// The words outside braces, and then those of each pair of braces.
std::vector<std::vector<std::string>> group_by_braces(const std::vector<std::string>& words) {
    std::vector<std::vector<std::string>> groups(1);
    bool inside = false;
    for (const std::string& word : words) {
        if (word == "{" || word == "{}") {
            if (inside) {
                fail_usage("braces cannot be nested; write {{ FIRST }} {{ SECOND }}");
            }
            groups.emplace_back();
            inside = word == "{";
        } else if (word == "}") {
            if (!std::exchange(inside, false)) {
                fail_usage("a }} has no {{ before it; each brace is a word of its own");
            }
        } else {
            (inside ? groups.back() : groups.front()).push_back(word);
        }
    }
    if (inside) {
        fail_usage("a {{ is not closed; each brace is a word of its own");
    }
    return groups;
}

}  // namespace

void Specification::add(std::string_view word) {
    for (const Tag& tag : kTags) {
        if (!word.starts_with(tag.name) || word.substr(tag.name.size()).starts_with(':')) {
            continue;  // "image::load" is a C++ name.
        }
        try {
            tag.add(*this, word.substr(tag.name.size()));
        } catch (const Error& error) {
            fail_usage("in '{}': {}", word, error.what());
        }
        return;
    }
    untagged.emplace_back(word);
}

std::vector<Specification> parse_specifications(const std::vector<std::string>& words) {
    const std::vector<std::vector<std::string>> groups = group_by_braces(words);
    Specification common;
    for (const std::string& word : groups.front()) {
        common.add(word);
    }
    if (groups.size() == 1) {
        return {common};
    }
    if (groups.size() != 3) {
        fail_usage("a comparison takes two pairs of braces: {{ FIRST }} {{ SECOND }}");
    }
    if (groups[1].empty() && !groups[2].empty()) {
        fail_usage("the first pair of braces is empty; it names the profile to compare with");
    }
    std::vector<Specification> sides(2, common);
    for (size_t side = 0; side < sides.size(); ++side) {
        for (const std::string& word : groups[side + 1]) {
            sides[side].add(word);
        }
    }
    return sides;
}

std::vector<std::string> specification_tags() {
    std::vector<std::string> names;
    names.reserve(kTags.size());
    for (const Tag& tag : kTags) {
        names.emplace_back(tag.name);
    }
    return names;
}

std::vector<std::string> split_names(std::string_view list) {
    const auto count = [&](char c) { return std::count(list.begin(), list.end(), c); };
    // "operator<" opens nothing.
    const bool angles_pair = count('<') == count('>');
    const bool has_pairs = count('(') == count(')');
    std::vector<std::string> names(1);
    ptrdiff_t depth = 0;
    for (size_t index = 0; index < list.size(); ++index) {
        const char c = list[index];
        depth += (c == '(' && has_pairs) || (c == '<' && angles_pair) ? 1 : 0;
        depth -= (c == ')' && has_pairs) || (c == '>' && angles_pair) ? 1 : 0;
        if (list.substr(index).starts_with("\\,")) {
            names.back() += list[++index];
        } else if (c == ',' && depth <= 0) {
            names.emplace_back();
        } else {
            names.back() += c;
        }
    }
    for (std::string& name : names) {
        name = std::string(trim(name));
    }
    std::erase(names, "");
    return names;
}

}  // namespace dcprof::analysis
