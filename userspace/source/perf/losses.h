// SPDX-License-Identifier: GPL-2.0-or-later
// Counts what the rings and the queue lose, and has other samples make up for it.
#pragma once

#include "source/perf/samplers.h"
#include "source/perf/weights.h"
#include "store/log.h"

namespace dcprof::source::live {

class Losses {
public:
    Losses(const Plan& plan, const Samplers& samplers, Drainer& samples, Weights& weights)
        : plan_(plan), samplers_(samplers), samples_(samples), weights_(weights) {}

    /// For each batch, before its samples are passed on.
    void count(const Batch& batch, store::Log& log);
    /// At the end: the losses of which no batch has told.
    void count_rest(store::Log& log);

private:
    using Rounds = std::vector<const Batch::Overflow*>;

    void read_losses_on(uint32_t cpu, const Rounds& rounds, store::Log& log);
    void count_lost(uint32_t attr, uint64_t lost, Counter cause, bool is_made_up, store::Log& log);

    const Plan& plan_;
    const Samplers& samplers_;
    Drainer& samples_;
    Weights& weights_;
    std::map<std::pair<uint32_t, uint32_t>, uint64_t> counted_;  ///< By CPU and attr.
};

}  // namespace dcprof::source::live
