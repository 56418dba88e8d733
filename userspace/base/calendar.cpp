// SPDX-License-Identifier: GPL-2.0-or-later
// Dates and times of day, as people type them.
#include "base/calendar.h"

#include <algorithm>
#include <cctype>
#include <ctime>
#include <optional>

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
    text.remove_prefix(text.starts_with('-') ? 1 : 0);
    text.remove_suffix(text.ends_with("ago") ? 3 : 0);
    const std::optional<Nanoseconds> ago = duration_if_valid(text);
    return ago ? std::optional(now - std::min(now, *ago)) : std::nullopt;
}

}  // namespace

Nanoseconds parse_moment(std::string_view text, Nanoseconds now) {
    const std::string trimmed(trim(text));
    const std::string lower = lower_case(trimmed);
    std::optional<Nanoseconds> moment = lower == "now" ? now : relative_or_unix_time(lower, now);
    if (!moment) {
        moment = MomentParser(trimmed, now).parse();
    }
    if (!moment) {
        fail_usage(
            "'{}' is no time; write it like '2026-03-01 14:30', 14:30, '10m ago' or @SECONDS",
            text);
    }
    return *moment;
}

}  // namespace dcprof
