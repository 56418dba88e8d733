// SPDX-License-Identifier: GPL-2.0-or-later
// Samples as the analysis takes them: a few numbers that refer to a catalog.
#pragma once

#include <deque>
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
    StackEnd end : 8 = DCPROF_END_NOT_WALKED;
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
    /// If not, the producer may give a stack of the sampled location alone, which costs much less.
    /// It asks before the sample has a stack, and after the catalog has its frames' images.
    virtual bool needs_callers(const Sample& /*sample*/) { return true; }
};

/// Keeps all that it is given.
struct SampleList : SampleSink {
    void on_samples(std::span<const Sample> more) override {
        samples.insert(samples.end(), more.begin(), more.end());
    }

    void on_aux(const AuxData& data) override {
        aux.push_back(
            {data.stream, data.offset, as_bytes(aux_bytes_.emplace_back(as_text(data.bytes)))});
    }

    std::vector<Sample> samples;
    std::vector<AuxData> aux;

private:
    std::deque<std::string> aux_bytes_;
};

}  // namespace dcprof
