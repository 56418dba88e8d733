// SPDX-License-Identifier: GPL-2.0-or-later
// The values of options.

#include <algorithm>
#include <climits>

#include "base/error.h"
#include "base/text.h"
#include "cli/options.h"

namespace dcprof::cli {

int parse_pid(const std::string& text) {
    const auto pid = parse_unsigned(trim(text));
    if (!pid || *pid == 0 || *pid > INT_MAX) {
        fail_usage("'{}' is not one process id; find it with ps or pgrep", text);
    }
    return static_cast<int>(*pid);
}

uint32_t parse_small_count(std::string_view text) {
    return std::min<uint64_t>(parse_count(text), UINT32_MAX);
}

std::string parse_choice(std::string_view text, const std::vector<std::string>& choices) {
    std::string choice = lower_case(text);
    if (!has_word(choices, choice)) {
        fail_usage("'{}' is not one of {}{}", text, join(choices, ", "), suggestion(text, choices));
    }
    return choice;
}

Options::Handler list_of(std::vector<std::string> choices, std::vector<std::string>& values) {
    return [choices = std::move(choices), &values](const std::string& list) {
        for (const std::string_view part : split(list, ',')) {
            values.push_back(parse_choice(trim(part), choices));
        }
    };
}

Label parse_label(const std::string& text) {
    const size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos) {
        fail_usage("'{}' is no label; write KEY=VALUE, such as service=web", text);
    }
    return {text.substr(0, equals), text.substr(equals + 1)};
}

Options::Handler duration_of_at_least(Nanoseconds least, Nanoseconds& duration) {
    return [least, &duration](const std::string& text) {
        if ((duration = parse_duration(text)) < least) {
            fail_usage("choose at least {}", format_duration(least));
        }
    };
}

void add_duration_option(Options& options, Nanoseconds& duration) {
    options.value(
        "--duration", "SECONDS",
        [&duration](const std::string& text) {
            if ((duration = parse_duration(text)) == 0) {
                fail_usage("it must be more than 0");
            }
        },
        "Stop after this long, and end the command");
}

}  // namespace dcprof::cli
