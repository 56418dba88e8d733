// SPDX-License-Identifier: GPL-2.0-or-later
// The default rate, against a model of a timer and a loop.
#include "record/rates.h"

#include <cmath>
#include <set>

#include "unit.h"

namespace dcprof::test {

TEST(every_default_rate_finds_a_tenth_of_every_round_cycle_within_a_second) {
    std::set<uint64_t> rates;
    for (uint64_t seed = 0; seed < 250; seed++) {
        rates.insert(record::off_beat_frequency(record::kDefaultFrequency, seed));
    }
    ck_assert_uint_gt(rates.size(), 20);
    for (const uint64_t rate : rates) {
        const Nanoseconds period = kSecond / rate;
        for (const double cycles_a_second :
             {10, 60, 100, 250, 300, 500, 1000, 1024, 2000, 4000, 8000, 10000, 48000}) {
            for (const double phase : {0.0, 0.13, 0.37, 0.71}) {
                uint64_t hits = 0;
                for (uint64_t sample = 0; sample < rate; sample++) {
                    const auto time = static_cast<double>(sample * period) / kSecond;
                    hits += std::fmod(time * cycles_a_second + phase, 1) < 0.1 ? 1 : 0;
                }
                ck_assert_double_eq_tol(static_cast<double>(hits) / static_cast<double>(rate), 0.1,
                                        0.01);
            }
        }
    }
}

}  // namespace dcprof::test
