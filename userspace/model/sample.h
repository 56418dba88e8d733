// SPDX-License-Identifier: GPL-2.0-or-later
// The stream of samples, where recording and reporting meet. A recording and the collector feed
// it; the writer of recordings and the analysis take it.
#pragma once

#include <span>

#include "base/bytes.h"
#include "model/catalog.h"

namespace dcprof {

struct Sample {
    Nanoseconds time = 0;
    uint64_t period = 0;
    StackId stack = kEmptyStack;  ///< Never empty; its top is where the sample was taken.
    TaskId task = kNoTask;
    uint32_t cpu = 0;
    EventId event{};
    StackEnd end = StackEnd::not_walked;
    /// Made from a value that was read with its group leader's sample. It counts for its event,
    /// but not among the sample records.
    bool from_group = false;

    bool operator==(const Sample&) const = default;
};

/// Raw bytes of a hardware trace, such as Intel PT.
struct AuxData {
    uint32_t stream = 0;  ///< Which ring it came from; usually the CPU.
    uint64_t offset = 0;  ///< Its position in that stream.
    Bytes bytes;
};

/// Producer and sink share a catalog, which holds all that a sample refers to by the time the
/// sample arrives. Symbols of JIT code, tallies and notes are final only at the stream's end.
/// Samples come in order of time for each CPU, but not across CPUs.
class SampleSink {
public:
    virtual ~SampleSink() = default;

    virtual void on_samples(std::span<const Sample> samples) = 0;
    virtual void on_aux(const AuxData& /*data*/) {}
};

}  // namespace dcprof
