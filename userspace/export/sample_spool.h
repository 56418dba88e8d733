// SPDX-License-Identifier: GPL-2.0-or-later
// The single samples of a profile, in order of time, without holding them all in memory.
//
// Which samples pass the filter is known only when all have been read, and a pipe can be read only
// once. So they go to a temporary file in sorted batches, which are merged on the way back.
#pragma once

#include <functional>
#include <vector>

#include "analysis/profile.h"
#include "base/file.h"

namespace dcprof::exports {

class SampleSpool {
public:
    enum class Clock : uint8_t {
        common,   ///< That of Profile::samples().
        elapsed,  ///< That of --time. Read it as signed: a wait may begin before 0.
    };
    /// `bucket` is the position of one of the profile's with the sample's event, task and stack.
    using Take = std::function<void(const Sample& sample, uint32_t bucket)>;

    /// Takes the samples of the profile that will be made with these settings.
    void collect(analysis::Profile::Settings& settings);

    /// Gives those that passed the filter of that profile, once it is finished.
    void replay(const analysis::Profile& profile, Clock clock, const Take& take) const;

private:
    /// Samples of one clock, by their positions among all.
    struct Batch {
        uint64_t begin = 0;
        uint64_t end = 0;
        Nanoseconds offset = 0;  ///< These two are as in Timeline::Part.
        Nanoseconds input_start = 0;
    };
    class Reader;

    void add(const Sample& sample, const analysis::Timeline::Part& part);
    void sort_last_batch() const;
    void write_held();

    std::vector<Batch> batches_;
    Fd file_;
    uint64_t written_ = 0;              ///< How many samples the file has.
    mutable std::vector<Sample> held_;  ///< Those after them. The last batch is sorted on demand.
};

}  // namespace dcprof::exports
