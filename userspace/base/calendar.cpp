// SPDX-License-Identifier: GPL-2.0-or-later
// Dates and times of day, as people type them.
#include "base/calendar.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <ctime>

#include "base/error.h"
#include "base/text.h"

namespace dcprof {
namespace {

/// Reads a date and a time piece by piece, into the fields of today's midnight.
class MomentParser {
public:
    MomentParser(const std::string& text, Nanoseconds now) : rest_(text.c_str()) {
        const auto seconds = static_cast<time_t>(now / kSecond);
        ::localtime_r(&seconds, &fields_);
        fields_.tm_hour = fields_.tm_min = fields_.tm_sec = 0;
    }

    std::optional<Nanoseconds> parse() {
        const bool is_yesterday = take("yesterday");
        const bool has_date = is_yesterday || take("today") || take("%Y-%m-%d");
        const bool has_time = take_time(has_date);
        fields_.tm_mday -= is_yesterday ? 1 : 0;
        fields_.tm_isdst = -1;
        const int month = fields_.tm_mon;
        const std::optional<long> zone = take_zone();
        const time_t seconds = zone ? ::timegm(&fields_) - *zone : ::mktime(&fields_);
        const bool day_exists = is_yesterday || fields_.tm_mon == month;
        if (*rest_ != '\0' || !(has_date || has_time) || !day_exists) {
            return std::nullopt;
        }
        constexpr time_t kLastSecond = INT64_MAX / kSecond;
        return static_cast<Nanoseconds>(std::clamp<time_t>(seconds, 0, kLastSecond)) * kSecond +
               fraction_;
    }

private:
    bool take(const char* format) {
        std::tm fields = fields_;
        const char* end = ::strptime(rest_, format, &fields);
        if (end != nullptr) {
            rest_ = end;
            fields_ = fields;
        }
        return end != nullptr;
    }

    bool take_time(bool after_date) {
        if (!take(" %H:%M") && !(after_date && take("T%H:%M"))) {
            return false;
        }
        if (take(":%S") && (take(".") || take(","))) {
            for (Nanoseconds unit = kSecond / 10; *rest_ >= '0' && *rest_ <= '9'; unit /= 10) {
                fraction_ += unit * static_cast<Nanoseconds>(*rest_++ - '0');
            }
        }
        return true;
    }

    /// In seconds east of Greenwich.
    std::optional<long> take_zone() {
        if (take(" UTC") || take(" GMT")) {
            return 0;
        }
        return take(" %z") ? std::optional(fields_.tm_gmtoff) : std::nullopt;
    }

    const char* rest_;
    std::tm fields_{};
    Nanoseconds fraction_ = 0;
};

size_t leading_digits(std::string_view text) {
    return std::min(text.find_first_not_of("0123456789"), text.size());
}

/// Puts the dashes and colons into ISO 8601's short form, which the names of rotated files have.
std::string with_separators(std::string_view text) {
    const size_t digits = leading_digits(text);
    const bool is_date = digits == 8 || digits == 12 || digits == 14;
    if (!is_date || (digits < text.size() && text.find_first_of("T Z+-.", digits) != digits)) {
        return std::string(text);
    }
    std::string result =
        fmt::format("{}-{}-{}", text.substr(0, 4), text.substr(4, 2), text.substr(6, 2));
    text.remove_prefix(8);
    const std::string_view time =
        text.substr(text.starts_with('T') || text.starts_with(' ') ? 1 : 0);
    const size_t length = leading_digits(time);
    if (length != 4 && length != 6) {
        return result.append(text);
    }
    result += fmt::format("T{}:{}{}", time.substr(0, 2), time.substr(2, 2), length == 6 ? ":" : "");
    return result.append(time.substr(4));
}

std::optional<Nanoseconds> duration_if_valid(std::string_view text) {
    try {
        return parse_duration(text);
    } catch (const Error&) {
        return std::nullopt;
    }
}

std::optional<Nanoseconds> relative_or_unix_time(std::string_view text, Nanoseconds now) {
    // Nobody counts thirty years back in seconds.
    constexpr Nanoseconds kLeastUnixTime = 1'000'000'000 * kSecond;
    if (text.starts_with('@')) {
        return duration_if_valid(text.substr(1));
    }
    const std::optional<Nanoseconds> bare = duration_if_valid(text);
    if (bare && *bare >= kLeastUnixTime && std::isdigit(text.back() & 0xff) != 0) {
        return bare;
    }
    // 1430 may be a time of day, and 2026 a year.
    constexpr size_t kMostDigitsOfSeconds = 3;
    if (leading_digits(text) == text.size() && text.size() > kMostDigitsOfSeconds) {
        return std::nullopt;
    }
    text.remove_prefix(text.starts_with('-') ? 1 : 0);
    text.remove_suffix(text.ends_with("ago") ? 3 : 0);
    const std::optional<Nanoseconds> ago = duration_if_valid(text);
    return ago ? std::optional(now - std::min(now, *ago)) : std::nullopt;
}

}  // namespace

std::optional<Nanoseconds> moment_if_valid(std::string_view text, Nanoseconds now) {
    const std::string trimmed = with_separators(trim(text));
    const std::string lower = lower_case(trimmed);
    if (lower == "now") {
        return now;
    }
    const std::optional<Nanoseconds> moment = MomentParser(trimmed, now).parse();
    return moment ? moment : relative_or_unix_time(lower, now);
}

Nanoseconds parse_moment(std::string_view text, Nanoseconds now) {
    const std::optional<Nanoseconds> moment = moment_if_valid(text, now);
    if (!moment) {
        fail_usage(
            "'{}' is no time; write it like '2026-03-01 14:30', 14:30, '10m ago' or @SECONDS",
            text);
    }
    return *moment;
}

std::string format_moment(Nanoseconds time) {
    const auto seconds = static_cast<time_t>(time / kSecond);
    std::tm parts{};
    ::gmtime_r(&seconds, &parts);
    std::array<char, 32> text{};
    return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", &parts)};
}

}  // namespace dcprof
