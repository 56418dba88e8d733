// SPDX-License-Identifier: GPL-2.0-or-later
// The clocks beside CLOCK_MONOTONIC: the CPU's cycle counter, and a time namespace's.
#pragma once

#include <optional>
#include <string>

#include "perf_event/ring.h"

namespace dcprof::perf {

/// The TSC on x86, and the generic timer on arm64.
uint64_t read_cycle_counter();

/// Turns values of the cycle counter into the time of perf's own clock.
struct CycleClock {
    uint64_t zero = 0;
    uint32_t mult = 0;
    uint16_t shift = 0;
    // For a counter of fewer than 64 bits: a recent value, and the bits that count.
    uint64_t recent = 0;
    uint64_t mask = ~0ULL;

    /// Empty if the kernel does not keep time by the cycle counter.
    static std::optional<CycleClock> from(MetadataPage& page);
    static std::optional<CycleClock> of_this_machine();

    Nanoseconds time_of(uint64_t cycles) const;
};

/// How the timestamps within a hardware trace relate to the times of samples.
std::string describe_trace_clock();

/// How far this process's CLOCK_MONOTONIC is ahead of the kernel's, which records have.
int64_t time_namespace_offset();

/// The time that a record would get at that value of monotonic_now().
inline Nanoseconds on_record_clock(Nanoseconds monotonic) {
    static const int64_t offset = time_namespace_offset();
    return monotonic - static_cast<uint64_t>(offset);
}

inline Nanoseconds record_clock_now() {
    return on_record_clock(monotonic_now());
}

}  // namespace dcprof::perf
