// SPDX-License-Identifier: GPL-2.0-or-later
// A test for counts whose variance is n + (spread * n)^2. The constants that are not from
// statistics were chosen on identical runs of Redis; tests/bench/gate.sh measures the result.
#include "analysis/noise.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace dcprof::analysis {
namespace {

constexpr double kFalseAlarmRate = 0.01;
/// What a normal variable exceeds at that rate.
constexpr double kOneSidedSigma = 2.33;
/// With fewer samples, the normal approximation does not hold.
constexpr double kFewestSamples = 10;

/// With several runs, the typical spread is that of the busiest functions.
constexpr size_t kMostBusyFunctions = 30;
/// With one on each side, it cannot be told from a real change in a program of fewer functions.
constexpr size_t kFewestFunctions = 20;
/// Two runs may agree by luck, or differ everywhere by a real change. So an estimate from two is
/// kept within these.
constexpr double kLeastTypicalSpread = 0.03;
constexpr double kMostTypicalSpread = 0.25;
constexpr double kMostWholeSpread = 0.1;
constexpr double kLeastFunctionSpread = 0.03;
/// For how many runs the typical spread counts, beside a function's own and beside the whole's.
constexpr double kWeightForFunction = 8;
constexpr double kWeightForWhole = 1;
/// Small functions, such as the scheduler's and the slow paths of locks, come and go with where
/// the threads ran. So a change must also reach this part of the whole, times the typical spread.
constexpr double kLeastChange = 0.25;

double runs_of(const Amounts& amounts, size_t side) {
    return static_cast<double>(amounts.runs[side].size());
}

/// The standard error of a difference of means, where one run's is 1.
double error_of_means(const Amounts& amounts) {
    return std::sqrt(1 / runs_of(amounts, 0) + 1 / runs_of(amounts, 1));
}

double mean_samples(const Amounts& amounts, size_t side) {
    return amounts.mean(side) / amounts.per_sample;
}

bool has_enough_samples(const Amounts& amounts) {
    return mean_samples(amounts, 0) * runs_of(amounts, 0) +
               mean_samples(amounts, 1) * runs_of(amounts, 1) >=
           kFewestSamples;
}

/// Anscombe's transform, after which every count has a variance of 1.
double stabilised(double samples, double spread) {
    const double root = std::sqrt(samples + 0.375);
    return spread > 0 ? 2 * std::asinh(spread * root) / spread : 2 * root;
}

double sigma_of(const Amounts& amounts, double spread) {
    return (stabilised(mean_samples(amounts, 1), spread) -
            stabilised(mean_samples(amounts, 0), spread)) /
           error_of_means(amounts);
}

/// The square of the spread that the runs of each side show among themselves, beyond sampling.
double own_variance(const Amounts& amounts, double freedom) {
    double sum = 0;
    for (size_t side = 0; side < amounts.runs.size(); ++side) {
        const double mean = amounts.mean(side);
        if (mean > 0) {
            for (const double amount : amounts.runs[side]) {
                sum += std::pow(amount / mean - 1, 2);
            }
            sum -= (runs_of(amounts, side) - 1) / mean_samples(amounts, side);
        }
    }
    return freedom > 0 ? std::max(sum / freedom, 0.0) : 0;
}

/// An estimate from few runs may be too small. This is Student's t over the normal's quantile, to
/// the first order.
double widening(double sigma, double freedom) {
    return 1 + (sigma * sigma + 1) / (4 * freedom);
}

/// The standard errors that one of so many changes must exceed, by Bonferroni's rule.
double critical_sigma(double tests) {
    constexpr double kStep = 0.01;
    double sigma = 2;
    while (std::erfc(sigma / std::sqrt(2)) * std::max(tests, 1.0) > kFalseAlarmRate) {
        sigma += kStep;
    }
    return sigma;
}

double nth_least(std::vector<double> values, size_t rank) {
    const auto nth = values.begin() + static_cast<ptrdiff_t>(rank);
    std::ranges::nth_element(values, nth);
    return *nth;
}

/// Those with enough samples to show a spread, the busiest first.
std::vector<const Amounts*> busy_functions(std::span<const Amounts> functions) {
    std::vector<const Amounts*> busy;
    for (const Amounts& function : functions) {
        if (std::midpoint(mean_samples(function, 0), mean_samples(function, 1)) >= kFewestSamples) {
            busy.push_back(&function);
        }
    }
    std::ranges::stable_sort(busy, std::greater{}, [](const Amounts* one) {
        return std::min(mean_samples(*one, 0), mean_samples(*one, 1));
    });
    return busy;
}

/// From one run on each side: the least spread that explains how nine in ten functions stray from
/// the ratio that they have in common. The others, and at least three, may really have changed.
double spread_between_two(const std::vector<const Amounts*>& busy) {
    constexpr double kSigmaOfNineInTen = 1.645;
    constexpr size_t kFewestChanged = 3;
    constexpr double kStep = 0.01;
    std::vector<double> values(busy.size());
    std::ranges::transform(busy, values.begin(), [](const Amounts* one) {
        return (mean_samples(*one, 1) + 1) / (mean_samples(*one, 0) + 1);
    });
    const double half_way = std::sqrt(nth_least(values, values.size() / 2));
    const size_t rank = busy.size() - 1 - std::max(kFewestChanged, busy.size() / 10);
    double spread = 0;
    const auto strays = [&](const Amounts* one) {
        return std::abs(stabilised(mean_samples(*one, 1) / half_way, spread) -
                        stabilised(mean_samples(*one, 0) * half_way, spread)) /
               std::sqrt(2);
    };
    while (spread < kMostTypicalSpread) {
        std::ranges::transform(busy, values.begin(), strays);
        if (nth_least(values, rank) <= kSigmaOfNineInTen) {
            break;
        }
        spread += kStep;
    }
    return spread;
}

}  // namespace

double Amounts::mean(size_t side) const {
    return std::accumulate(runs[side].begin(), runs[side].end(), 0.0) / runs_of(*this, side);
}

Noise::Noise(const Amounts& whole, std::span<const Amounts> functions, bool depends_on_machine,
             bool is_machine_steady)
    : whole_(whole),
      freedom_(runs_of(whole, 0) + runs_of(whole, 1) - 2),
      critical_sigma_(critical_sigma(
          static_cast<double>(std::ranges::count_if(functions, has_enough_samples)))) {
    const std::vector<const Amounts*> busy = busy_functions(functions);
    const bool has_many = busy.size() >= kFewestFunctions;
    if (freedom_ > 0) {
        const auto busiest = std::span(busy).first(std::min(busy.size(), kMostBusyFunctions));
        double variance = 0;
        for (const Amounts* function : busiest) {
            variance += own_variance(*function, freedom_) / static_cast<double>(busiest.size());
        }
        typical_spread_ = std::sqrt(variance);
    } else if (has_many) {
        typical_spread_ = spread_between_two(busy);
    }
    if (has_many && depends_on_machine) {
        typical_spread_ = std::max(typical_spread_, kLeastTypicalSpread);
    }
    if (is_machine_steady) {
        return;
    }
    whole_spread_ = std::min(typical_spread_, kMostWholeSpread);
    if (freedom_ > 0) {
        const double weight = kWeightForWhole + freedom_;
        whole_spread_ = widening(kOneSidedSigma, weight) *
                        std::sqrt((kWeightForWhole * whole_spread_ * whole_spread_ +
                                   freedom_ * own_variance(whole, freedom_)) /
                                  weight);
    }
}

NoiseLimits Noise::limits() const {
    const double spread =
        typical_spread_ * widening(critical_sigma_, kWeightForFunction + freedom_);
    return {.spread = std::max(spread, kLeastFunctionSpread),
            .sigma = critical_sigma_,
            .change = kLeastChange * typical_spread_ *
                      std::midpoint(whole_.mean(0), whole_.mean(1)) * error_of_means(whole_) /
                      std::sqrt(2),
            .samples = kFewestSamples};
}

Verdict Noise::judge(const Amounts& function) const {
    const double typical = typical_spread_ * typical_spread_;
    const double weight = kWeightForFunction + freedom_;
    const double blended =
        (kWeightForFunction * typical + freedom_ * own_variance(function, freedom_)) / weight;
    const double spread = std::sqrt(std::max(typical, blended)) * widening(critical_sigma_, weight);
    const double sigma = sigma_of(function, std::max(spread, kLeastFunctionSpread));
    return {sigma, has_enough_samples(function) && std::abs(sigma) > critical_sigma_ &&
                       std::abs(function.mean(1) - function.mean(0)) > limits().change};
}

Verdict Noise::judge_whole() const {
    const double sigma = sigma_of(whole_, whole_spread_);
    return {sigma, has_enough_samples(whole_) && std::abs(sigma) > kOneSidedSigma};
}

double Noise::resolution() const {
    const double samples = mean_samples(whole_, 0);
    const double half =
        (stabilised(samples, whole_spread_) + kOneSidedSigma * error_of_means(whole_)) / 2;
    const double root = whole_spread_ > 0 ? std::sinh(half * whole_spread_) / whole_spread_ : half;
    return root * root / (samples + 0.375) - 1;
}

}  // namespace dcprof::analysis
