// SPDX-License-Identifier: GPL-2.0-or-later
// When the samples of the inputs were taken.
//
// A session tells only when its recorder started, which may be weeks before a rotated file or a
// flight recorder's ring. So each *part* of the inputs, a stream of a recording or a perf.data,
// is dated by its own samples and by how long it was recorded.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "analysis/filter.h"
#include "model/sample.h"

namespace dcprof::analysis {

struct Span {
    /// Unix times; both 0 if an input does not tell the time of day.
    Nanoseconds begin = 0;
    Nanoseconds end = 0;
    Nanoseconds covered = 0;  ///< The time between them in which something was recorded.
};

/// Whether one run of a recorder made both.
bool is_same_run(const Session& one, const Session& other);

class Timeline {
public:
    struct Part {
        std::optional<size_t> session;  ///< Its position in the catalog.
        uint32_t run = 0;               ///< Shared by the parts that one run of a recorder made.
        Nanoseconds offset = 0;         ///< Makes its times Unix times; 0 if not known.
        Nanoseconds begin = 0;          ///< On its samples' clock, as is `end`.
        Nanoseconds end = 0;
        /// Where elapsed time counts from, with `offset` added: its run's start in its input.
        Nanoseconds input_start = 0;

        Nanoseconds elapsed_at(Nanoseconds time) const {
            return std::max(time + offset, input_start) - input_start;
        }
    };

    explicit Timeline(const Catalog& catalog) : catalog_(catalog) {}

    void begin_input();
    /// Before the catalog gets anything of the part. `stated` is the Unix time at which its header
    /// says that it began, or 0; it counts only where the samples leave room for it.
    void begin_part(Nanoseconds stated);
    /// Takes at least one sample, and returns their part.
    const Part& add(std::span<const Sample> samples);
    void end_part();
    /// In place of all those: something was recorded in these Unix times.
    void add_covered(TimeRange times);

    const std::vector<Part>& parts() const { return parts_; }
    /// Both of a filter's ranges as one, on a part's clock.
    static TimeRange wanted_in(const Part& part, const Filter& filter);
    /// Of the parts, cut to the filter's times; with `session`, only of its run.
    Span span(const Filter& filter = {}, const Session* session = nullptr) const;
    /// The least offset, so that no part's times become negative on its clock. 0 if one has none.
    Nanoseconds common_offset() const;

private:
    /// What is known of the part that is being read.
    struct Open {
        Nanoseconds stated = 0;
        size_t sessions_before = 0;
        Nanoseconds elapsed_before = 0;
        uint64_t aged_out_before = 0;
        std::optional<Nanoseconds> recording_began;  ///< Set once it is in `parts_`.
    };

    void date_part(std::optional<TimeRange> sampled);
    std::optional<size_t> session_of_part() const;
    Nanoseconds elapsed_in_part() const;

    const Catalog& catalog_;
    std::vector<Part> parts_;
    std::optional<Open> open_;
    std::map<uint32_t, Nanoseconds> starts_in_input_;  ///< By run.
    std::map<std::pair<std::string, Nanoseconds>, uint32_t> runs_;
};

}  // namespace dcprof::analysis
