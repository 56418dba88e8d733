// SPDX-License-Identifier: GPL-2.0-or-later
// What users type: events, profile specifications, times and sizes. The first byte picks one.
#include "analysis/specification.h"
#include "base/calendar.h"
#include "base/text.h"
#include "fuzz.h"
#include "pmu/events.h"

FUZZ_TARGET(input) {
    using namespace dcprof;
    constexpr size_t kLongestLine = 512;
    if (input.empty()) {
        return;
    }
    // A command's argument holds no NUL.
    std::string text(as_text(input).substr(1, kLongestLine));
    text.resize(std::min(text.find('\0'), text.size()));
    const std::vector<std::string_view> words = split(text, ' ');
    switch (as_text(input).front()) {
    case 'e':
        pmu::parse_events({text});
        break;
    case 'c':
        pmu::parse_events({text}, pmu::Purpose::counting);
        break;
    case 'p':
        analysis::parse_specifications({words.begin(), words.end()});
        break;
    case 'n':
        analysis::split_names(text);
        break;
    case 'm':
        parse_moment(text, 1'800'000'000 * kSecond);
        break;
    case 'd':
        parse_duration(text);
        break;
    case 's':
        parse_size(text);
        break;
    default:
        parse_count(text);
        break;
    }
}
