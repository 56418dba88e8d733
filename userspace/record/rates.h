// SPDX-License-Identifier: GPL-2.0-or-later
// How often each event is sampled.
#pragma once

#include "base/notices.h"
#include "model/session.h"

namespace dcprof::record {

constexpr uint64_t kDefaultFrequency = 4000;

/// A frequency within 3% of `near`, drawn by `seed`, that keeps step with no round cycle of work.
uint64_t off_beat_frequency(uint64_t near, uint64_t seed);

class Rates {
public:
    /// `period` or `frequency` is what the user gave for all events; 0 if none.
    Rates(uint64_t period, uint64_t frequency, Notices& notices);

    /// The event with a rate at which each sample has its true weight.
    Event apply(Event event) const;

private:
    uint64_t period_;
    uint64_t frequency_;
    uint64_t default_frequency_;
    Notices& notices_;
};

}  // namespace dcprof::record
