// SPDX-License-Identifier: GPL-2.0-or-later
// Times, sizes and counts, as people type and read them.
#include "base/units.h"

#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include "base/error.h"
#include "base/text.h"

namespace dcprof {
namespace {

struct Unit {
    std::string_view spellings;  ///< Separated by spaces.
    uint64_t factor;
};

constexpr std::array kTimeUnits = {
    Unit{"ns nsec", 1},
    Unit{"us usec", 1000},
    Unit{"ms msec", kMillisecond},
    Unit{"s sec secs second seconds", kSecond},
    Unit{"m min mins minute minutes", 60 * kSecond},
    Unit{"h hr hrs hour hours", 3600 * kSecond},
    Unit{"d day days", 86400 * kSecond},
    Unit{"w week weeks", 604800 * kSecond},
};

constexpr std::array kSizeUnits = {
    Unit{"b byte bytes", 1}, Unit{"k kb kib", kKiB},        Unit{"m mb mib", kMiB},
    Unit{"g gb gib", kGiB},  Unit{"t tb tib", 1024 * kGiB},
};

constexpr std::array kCountUnits = {Unit{"k", 1000}, Unit{"m", 1'000'000},
                                    Unit{"g", 1'000'000'000}};

std::optional<uint64_t> factor_of(std::string_view spelling, std::span<const Unit> units) {
    for (const Unit& unit : units) {
        const auto spellings = split(unit.spellings, ' ');
        if (std::find(spellings.begin(), spellings.end(), spelling) != spellings.end()) {
            return unit.factor;
        }
    }
    return std::nullopt;
}

/// The sum of terms such as "1h" and "30m". Only a lone number may go without a unit.
std::optional<uint64_t> parse_quantity(std::string_view text, std::span<const Unit> units,
                                       uint64_t bare_factor) {
    const std::string lower = lower_case(text);
    std::string_view rest = trim(lower);
    long double total = 0;
    bool first = true;
    do {
        double number = 0;
        const auto result = std::from_chars(rest.data(), rest.data() + rest.size(), number);
        if (result.ec != std::errc{} || !std::isfinite(number) || std::signbit(number)) {
            return std::nullopt;
        }
        rest.remove_prefix(static_cast<size_t>(result.ptr - rest.data()));
        const std::string_view unit = rest.substr(0, rest.find_first_of("0123456789."));
        rest.remove_prefix(unit.size());
        const auto factor =
            first && unit.empty() && rest.empty() ? bare_factor : factor_of(trim(unit), units);
        if (!factor) {
            return std::nullopt;
        }
        total += static_cast<long double>(number) * static_cast<long double>(*factor);
        first = false;
    } while (!rest.empty());
    if (total >= 0x1p63L) {
        return std::nullopt;
    }
    return static_cast<uint64_t>(std::llround(total));
}

Nanoseconds now(clockid_t clock) {
    timespec time{};
    ::clock_gettime(clock, &time);
    return nanoseconds_of(time);
}

}  // namespace

Nanoseconds monotonic_now() {
    return now(CLOCK_MONOTONIC);
}

Nanoseconds wall_clock_now() {
    return now(CLOCK_REALTIME);
}

Nanoseconds parse_duration(std::string_view text) {
    const auto duration = parse_quantity(text, kTimeUnits, kSecond);
    if (!duration) {
        fail_usage("'{}' is no duration; write it like 90, 1.5s, 250ms or 2m", text);
    }
    return *duration;
}

uint64_t parse_size(std::string_view text) {
    const auto size = parse_quantity(text, kSizeUnits, 1);
    if (!size) {
        fail_usage("'{}' is no size; write it like 4096, 64M or 1GiB", text);
    }
    return *size;
}

uint64_t parse_count(std::string_view text) {
    const std::string lower = lower_case(trim(text));
    auto count =
        lower.starts_with("0x") ? parse_unsigned(lower.substr(2), 16) : parse_unsigned(lower);
    // A fraction needs a unit or an exponent to make a whole number of it.
    if (!count && lower.find_first_of("ekmg") != std::string::npos) {
        count = parse_quantity(lower, kCountUnits, 1);
    }
    if (!count) {
        fail_usage("'{}' is no whole number; write it like 1000, 10k or 1e6", text);
    }
    return *count;
}

std::vector<uint32_t> parse_number_list(std::string_view text) {
    constexpr size_t kLongestList = 1 << 20;
    std::vector<uint32_t> numbers;
    for (const std::string_view part : split(trim(text), ',')) {
        const size_t dash = part.find('-');
        const auto first = parse_unsigned(trim(part.substr(0, dash)));
        const auto last =
            dash == std::string_view::npos ? first : parse_unsigned(trim(part.substr(dash + 1)));
        if (!first || !last || *first > *last || *last > INT32_MAX) {
            fail_usage("'{}' is no list of numbers; write it like 0-3,8", text);
        }
        if (numbers.size() + (*last - *first) >= kLongestList) {
            fail_usage("'{}' lists more than {} numbers", text, kLongestList);
        }
        for (uint64_t number = *first; number <= *last; ++number) {
            numbers.push_back(static_cast<uint32_t>(number));
        }
    }
    std::sort(numbers.begin(), numbers.end());
    numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
    return numbers;
}

std::string format_duration(Nanoseconds duration) {
    const auto value = static_cast<double>(duration);
    if (duration >= kSecond) {
        return fmt::format("{:.2f} s", value / kSecond);
    }
    return fmt::format("{:.{}f} ms", value / kMillisecond, duration >= 10 * kMillisecond ? 0 : 2);
}

std::string format_size(uint64_t bytes) {
    for (const Unit unit : {Unit{"GiB", kGiB}, Unit{"MiB", kMiB}, Unit{"KiB", kKiB}}) {
        if (bytes >= unit.factor) {
            return fmt::format("{:.1f} {}",
                               static_cast<double>(bytes) / static_cast<double>(unit.factor),
                               unit.spellings);
        }
    }
    return fmt::format("{} bytes", bytes);
}

}  // namespace dcprof
