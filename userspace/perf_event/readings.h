// SPDX-License-Identifier: GPL-2.0-or-later
// The values that read(2) gives for an event, which are also those of PERF_SAMPLE_READ.
#pragma once

#include "base/bytes.h"
#include "perf_event/format.h"

namespace dcprof::perf {

/// An event's totals. The times differ if it had to share a counter with others. What the
/// format leaves out is 0.
struct Totals {
    uint64_t value = 0;
    Nanoseconds enabled = 0;
    Nanoseconds running = 0;
    uint64_t lost = 0;  ///< Records that did not fit its ring.
    uint64_t id = 0;

    Totals& operator+=(const Totals& other);
    Totals operator-(const Totals& earlier) const;
    /// The value, had the event been running all the time that it was enabled.
    double scaled() const;
};

/// Takes the values from `in`, and calls `visit` for each event that has a whole one.
template <typename Visit>
void take_values(ByteReader& in, uint64_t format, Visit visit) {
    const auto optional = [&](uint64_t bit) {
        return (format & bit) != 0 ? in.read<uint64_t>() : 0;
    };
    const bool is_group = (format & read_format::kGroup) != 0;
    const auto first_word = in.read<uint64_t>();
    Totals read;
    read.enabled = optional(read_format::kTimeEnabled);
    read.running = optional(read_format::kTimeRunning);
    for (uint64_t left = is_group ? first_word : 1; left > 0; left--) {
        read.value = is_group ? in.read<uint64_t>() : first_word;
        read.id = optional(read_format::kId);
        read.lost = optional(read_format::kLost);
        if (in.failed()) {
            return;
        }
        visit(read);
    }
}

}  // namespace dcprof::perf
