// SPDX-License-Identifier: GPL-2.0-or-later
// The values that read(2) gives for an event, which are also those of PERF_SAMPLE_READ.
#pragma once

#include "base/bytes.h"
#include "perf_event/format.h"

namespace dcprof::perf {

/// What the format leaves out is 0.
struct ReadValue {
    uint64_t value = 0;
    uint64_t id = 0;
    uint64_t lost = 0;
    uint64_t time_enabled = 0;
    uint64_t time_running = 0;
};

/// Takes the values from `in`, and calls `visit` for each event that has a whole one.
template <typename Visit>
void take_values(ByteReader& in, uint64_t format, Visit visit) {
    const auto optional = [&](uint64_t bit) {
        return (format & bit) != 0 ? in.read<uint64_t>() : 0;
    };
    const bool is_group = (format & read_format::kGroup) != 0;
    const auto first_word = in.read<uint64_t>();
    ReadValue read;
    read.time_enabled = optional(read_format::kTimeEnabled);
    read.time_running = optional(read_format::kTimeRunning);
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
