// SPDX-License-Identifier: GPL-2.0-or-later
// Writes a stream of samples as one segment of a recording.
#pragma once

#include <memory>
#include <string>

#include "model/sample.h"

namespace dcprof::store {

/// A failed write is an Error; all that was flushed before it stays readable.
class Writer final : public SampleSink {
public:
    /// Appends to `fd`, which it does not own. `name` is what an error calls the file.
    Writer(const Catalog& catalog, int fd, std::string name);
    ~Writer() override;

    void on_samples(std::span<const Sample> samples) override;
    void on_aux(const AuxData& data) override;

    /// Writes a chunk with all that is new.
    void flush();
    /// Flushes, and marks the segment as whole.
    void finish();

    /// Has the segment say that so many samples were lost since the last one, for want of a file.
    /// Call it before the first flush.
    void count_unwritten(uint64_t samples);
    /// See Destination::hurry().
    void hurry();

    uint64_t bytes_written() const;
    /// Without those that were made from a group's values.
    uint64_t samples_written() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace dcprof::store
