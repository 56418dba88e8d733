// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps shares right when samples are lost.
//
// A ring overflows when the recorder gets no CPU, which is when the program is busiest. Left at
// that, the busy phases would shrink. But the samples that filled the ring were taken in the same
// spell as the lost ones, so they are made to stand for those too: in effect, a lower rate.
#pragma once

#include <map>

#include "source/perf/drainer.h"

namespace dcprof::source::live {

class Weights {
public:
    /// Losses of more than so many for each kept sample are not made up for.
    static constexpr uint64_t kMostForOne = 128;

    /// Not where every occurrence is sampled, nor where a sample reads its counters.
    static bool applies_to(const perf::Attr& attr);

    /// Shares `lost` samples of an attr among its samples in `rounds`, which are of one ring and in
    /// order of time. Returns whether it could.
    bool make_up_for(uint64_t lost, const perf::EventLayout& attr,
                     const std::vector<const Batch::Overflow*>& rounds);

    bool is_empty() const { return spans_.empty(); }
    /// How many periods a sample stands for.
    double of(uint32_t attr, uint32_t cpu, Nanoseconds time) const;
    /// No earlier sample will be asked about.
    void forget_until(Nanoseconds time);

private:
    struct Span {
        Nanoseconds first;
        Nanoseconds last;
        double weight;
    };

    std::map<std::pair<uint32_t, uint32_t>, std::vector<Span>> spans_;  ///< By attr and CPU.
};

}  // namespace dcprof::source::live
