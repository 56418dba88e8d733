// SPDX-License-Identifier: GPL-2.0-or-later
// A timer whose period fits a program's cycle samples the same few points of that cycle for ever:
// at 4,000 Hz, a loop of 1 ms is seen at four points, and a function in it gets 0% or 25%. So the
// default is never a round number, and is drawn anew for each recording.
#include "record/rates.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <random>

#include "pmu/events.h"
#include "source/perf/abilities.h"

namespace dcprof::record {

using perf::kShortestClockPeriod;

namespace {

/// If `points` samples take almost a whole number of cycles, the next ones fall on the same points
/// again. The fewer those points are, the faster they must drift.
bool keeps_step(uint64_t rate, uint64_t cycles_a_second) {
    constexpr uint64_t kLeastDrift = kSecond / 130;
    for (uint64_t points = 1; points < rate / 40; points++) {
        // In billionths of a cycle, and with the period in whole nanoseconds, as the kernel has it.
        const uint64_t rest = points * (kSecond / rate) * cycles_a_second % kSecond;
        if (points * std::min(rest, kSecond - rest) < kLeastDrift) {
            return true;
        }
    }
    return false;
}

}  // namespace

uint64_t off_beat_frequency(uint64_t near, uint64_t seed) {
    constexpr std::array kRoundRates = {120,  250,  300,  500,   1000, 1024,
                                        2000, 4000, 8000, 10000, 48000};
    const uint64_t reach = near * 3 / 100;
    for (uint64_t tried = 0; tried <= 2 * reach; tried++) {
        const uint64_t rate = near - reach + (seed + tried) % (2 * reach + 1);
        if (std::gcd(rate, 2 * 3 * 5) == 1 &&
            std::ranges::none_of(kRoundRates, [&](int round) { return keeps_step(rate, round); })) {
            return rate;
        }
    }
    return near;
}

void set_rates(source::Request& request, uint64_t period, uint64_t frequency, Notices& notices) {
    const auto highest =
        static_cast<uint64_t>(source::live::perf_setting("max_sample_rate", INT32_MAX));
    const uint64_t default_frequency =
        off_beat_frequency(std::clamp<uint64_t>(highest - highest * 3 / 100, 1, kDefaultFrequency),
                           std::random_device()());
    const auto set_rate = [&](Event& event) {
        if (event.period == 0 && event.frequency == 0) {
            event.period = period;
            event.frequency = frequency;
        }
        if (event.period == 0 && event.frequency == 0) {
            if (pmu::is_probe(event)) {
                event.period = 1;
            } else {
                event.frequency = default_frequency;
            }
        }
        if (event.counts_nanoseconds() && event.period != 0 &&
            event.period < kShortestClockPeriod) {
            notices.notice(
                fmt::format("{}: a period of {} ns is shorter than the kernel's timer "
                            "allows; sampling every {} ns",
                            event.name, event.period, kShortestClockPeriod));
            event.period = kShortestClockPeriod;
        }
    };
    std::ranges::for_each(request.events, set_rate);
    if (request.events_are_default) {
        request.timer = pmu::timer_event();
        set_rate(request.timer);
    }
}

}  // namespace dcprof::record
