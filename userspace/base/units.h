// SPDX-License-Identifier: GPL-2.0-or-later
// Times, sizes and counts, as people type and read them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <ctime>
#include <string>
#include <string_view>
#include <vector>

namespace dcprof {

using Nanoseconds = uint64_t;

constexpr Nanoseconds kMillisecond = 1'000'000;
constexpr Nanoseconds kSecond = 1000 * kMillisecond;
constexpr uint64_t kKiB = 1024;
constexpr uint64_t kMiB = 1024 * kKiB;
constexpr uint64_t kGiB = 1024 * kMiB;
constexpr uint64_t kCacheLine = 64;

constexpr Nanoseconds nanoseconds_of(const timespec& time) {
    return static_cast<Nanoseconds>(time.tv_sec) * kSecond + static_cast<Nanoseconds>(time.tv_nsec);
}

/// From `begin` up to, but without, `end`.
struct TimeRange {
    Nanoseconds begin = 0;
    Nanoseconds end = UINT64_MAX;

    bool contains(Nanoseconds time) const { return time >= begin && time < end; }
    bool overlaps(TimeRange other) const { return begin < other.end && other.begin < end; }
    TimeRange joined(TimeRange other) const {
        return {std::min(begin, other.begin), std::max(end, other.end)};
    }
    bool operator==(const TimeRange&) const = default;
};

Nanoseconds monotonic_now();
Nanoseconds wall_clock_now();

// The parsers throw a usage error that says what they expect.

/// "90" (seconds), "1.5s", "250ms", "2m", "1h30m", "2 days".
Nanoseconds parse_duration(std::string_view text);
/// "4096" (bytes), "64M", "64MB", "1GiB", "1.5g". All units are powers of 1024.
uint64_t parse_size(std::string_view text);
/// "1000", "0x3e8", "10k", "1e6", "2.5M". Units are powers of 1000.
uint64_t parse_count(std::string_view text);
/// "0-3,8", as the kernel and taskset write lists of CPUs. Sorted, each number once.
std::vector<uint32_t> parse_number_list(std::string_view text);

/// "1.50 s", "12 ms".
std::string format_duration(Nanoseconds duration);
/// "1.5 MiB".
std::string format_size(uint64_t bytes);

}  // namespace dcprof
