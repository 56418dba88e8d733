// SPDX-License-Identifier: GPL-2.0-or-later
// How often each event is sampled.
#pragma once

#include "base/notices.h"
#include "source/live_source.h"

namespace dcprof::record {

constexpr uint64_t kDefaultFrequency = 4000;

/// A frequency within 3% of `near`, drawn by `seed`, that keeps step with no round cycle of work.
uint64_t off_beat_frequency(uint64_t near, uint64_t seed);

/// Gives each event, and the timer that may stand in, a rate at which each sample has its true
/// weight. `period` or `frequency` is what the user gave for all events; 0 if none.
void set_rates(source::Request& request, uint64_t period, uint64_t frequency, Notices& notices);

}  // namespace dcprof::record
