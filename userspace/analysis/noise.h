// SPDX-License-Identifier: GPL-2.0-or-later
// Whether a change is more than two runs of the same work would show.
//
// Runs differ by chance in sampling, which is known from the number of samples, and because the
// machine never does the same work in the same time. On a server the second is much the larger.
// Its size is the *spread*: a standard deviation, as a fraction of the amount. Several runs on a
// side show it. With one on each, it is estimated from how the busy functions differ.
#pragma once

#include <array>
#include <span>
#include <vector>

namespace dcprof::analysis {

/// What a function, or the whole, came to in each run before and after.
struct Amounts {
    std::array<std::vector<double>, 2> runs;
    double per_sample = 1;  ///< The amount of one sample, on the side where that is larger.

    double mean(size_t side) const;
};

struct Verdict {
    double sigma = 0;  ///< The change in standard errors.
    bool significant = false;
};

/// What the change of a function with the typical spread must exceed to be significant.
struct NoiseLimits {
    double spread = 0;
    double sigma = 0;
    double change = 0;   ///< In the event's unit.
    double samples = 0;  ///< Of all runs on both sides.
};

class Noise {
public:
    /// `depends_on_machine`: the event is time or cycles, not something that the program fixes.
    /// `is_machine_steady`: the user says that the whole has no spread.
    Noise(const Amounts& whole, std::span<const Amounts> functions, bool depends_on_machine,
          bool is_machine_steady);

    /// At a level at which one comparison in a hundred has a significant function by chance.
    Verdict judge(const Amounts& function) const;
    /// At a level at which one in a hundred rises significantly by chance.
    Verdict judge_whole() const;
    /// For the HTML page, which repeats the test of judge() on sums that it makes itself.
    NoiseLimits limits() const;

    /// The least rise of the whole that would be significant, as a fraction of it.
    double resolution() const;
    double spread_of_whole() const { return whole_spread_; }

private:
    Amounts whole_;
    double freedom_;  ///< The degrees of freedom that the runs give for estimating a spread.
    double critical_sigma_;
    double typical_spread_ = 0;  ///< Of the busy functions.
    double whole_spread_ = 0;
};

}  // namespace dcprof::analysis
