// SPDX-License-Identifier: GPL-2.0-or-later
// How far a profile can be trusted: what was lost, cut or left without a name, and why.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/profile.h"

namespace dcprof::analysis {

constexpr std::string_view kUpperBoundRemark =
    " (an upper bound: it includes other processes' losses)";

struct Cause {
    Reason reason;
    uint64_t count = 0;
};

/// Counts by cause, the largest first.
struct Causes {
    uint64_t total = 0;
    std::vector<Cause> causes;
};

/// An image that lacks names, or lines and inline frames.
struct ImageProblem {
    ImageId image = kNoImage;
    Reason reason;
    std::string advice;    ///< What to install or do; may be empty.
    uint64_t samples = 0;  ///< Those without a name.
};

/// An event that had to share a counter.
struct Multiplexing {
    EventId event{};
    double running_percent = 0;
    uint64_t scaled_period = 0;  ///< The estimate for the whole time.
};

struct Trust {
    uint64_t recorded = 0;             ///< Sample records in the inputs.
    uint64_t selected = 0;             ///< Those that passed the filter.
    uint64_t idle = 0;                 ///< Those that would have, but are idle time.
    Causes lost;                       ///< Of the inputs, whatever the filter.
    bool lost_is_upper_bound = false;  ///< Some may have been other processes' samples.
    Causes truncated;                  ///< Of the selected samples, as are the unnamed.
    Causes unnamed;
    std::vector<Cause> incidents;  ///< Throttling and the like.
    std::vector<Multiplexing> multiplexed;
    Span span;  ///< Of the selection. The three times below are of the whole inputs.
    std::optional<Nanoseconds> elapsed;
    std::optional<Nanoseconds> cpu_time_used;
    std::optional<Nanoseconds> cpu_time_sampled;
    std::vector<ImageProblem> unnamed_images;  ///< The most samples first.
    std::vector<ImageProblem> missing_sources;
    std::vector<std::string> notes;
};

/// Call it after making the views, which find out whose lines are missing. An image that merely
/// has no debug information is listed only if `lines_wanted`.
Trust assess(Profile& profile, bool lines_wanted = false);

/// What to do about samples without a name. Empty where no step would help.
std::string advice_for(const Catalog& catalog, ImageId id, Unnamed reason);

struct TrustLine {
    std::string text;  ///< May hold untrusted names.
    bool is_warning = false;
    bool is_notice = false;  ///< No fault, but worth saying also where there is no heading.
};

/// In sentences, with at most `most_images` of each kind of problem.
std::vector<TrustLine> describe(const Trust& trust, const Profile& profile, size_t most_images);

}  // namespace dcprof::analysis
