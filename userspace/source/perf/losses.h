// SPDX-License-Identifier: GPL-2.0-or-later
// Counts what the rings and the queue lose, and keeps shares right in spite of it.
//
// A ring overflows when the recorder gets no CPU, which is when the program is busiest. Left at
// that, the busy phases would shrink. But the samples that filled the ring were taken in the same
// spell as the lost ones, so they are made to stand for those too: in effect, a lower rate.
#pragma once

#include "source/perf/drainer.h"
#include "source/perf/samplers.h"
#include "store/log.h"

namespace dcprof::source::live {

class Losses {
public:
    Losses(const Plan& plan, const Samplers& samplers, Drainer& samples)
        : plan_(plan), samplers_(samplers), samples_(samples) {}

    /// For each batch, before its samples are passed on.
    void count(const Batch& batch, store::Log& log);
    /// At the end: the losses of which no batch has told.
    void count_rest(store::Log& log);

    /// How many periods a sample stands for.
    double weight_of(perf::RawRecord sample, const perf::EventLayout& attr) const;
    /// No earlier sample will be asked about.
    void forget_until(Nanoseconds time);

private:
    using Rounds = std::vector<const Batch::Overflow*>;

    /// A time in which samples weigh more.
    struct Span {
        Nanoseconds first;
        Nanoseconds last;
        double weight;
    };

    bool make_up_for(uint64_t lost, const perf::EventLayout& attr, const Rounds& rounds);
    void read_losses_on(uint32_t cpu, const Rounds& rounds, store::Log& log);
    void count_lost(uint32_t attr, uint64_t lost, Counter cause, bool is_made_up, store::Log& log);

    const Plan& plan_;
    const Samplers& samplers_;
    Drainer& samples_;
    std::map<std::pair<uint32_t, uint32_t>, uint64_t> counted_;         ///< By CPU and attr.
    std::map<std::pair<uint32_t, uint32_t>, std::vector<Span>> spans_;  ///< The same.
};

}  // namespace dcprof::source::live
