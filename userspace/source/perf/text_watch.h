// SPDX-License-Identifier: GPL-2.0-or-later
// Notices at once when a process moves its own text to anonymous memory. The proof of that needs
// the process, which may have ended by the time that its samples are named.
#pragma once

#include <mutex>

#include "collect/collector.h"
#include "perf_event/layout.h"

namespace dcprof::source::live {

class TextWatch {
public:
    /// For each record of the side band, on one thread at a time.
    void inspect(perf::RawRecord record);
    void pass_on(collect::Collector& collector);

private:
    // The program that was asked about last: a JIT compiler maps code again and again.
    uint32_t pid_ = 0;
    std::pair<uint64_t, uint64_t> text_;

    std::mutex mutex_;
    std::vector<std::pair<uint32_t, collect::MovedTextProof>> proofs_;
};

}  // namespace dcprof::source::live
