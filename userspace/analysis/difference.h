// SPDX-License-Identifier: GPL-2.0-or-later
// What changed between two profiles, and whether noise can explain it.
#pragma once

#include <array>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "analysis/noise.h"
#include "analysis/rows.h"

namespace dcprof::analysis {

struct Comparison {
    bool by_application = false;
    bool shares = false;  ///< Judge each function by its share of the whole, not by its amount.
    bool steady_machine = false;  ///< Allow the whole no noise but that of sampling.
};

/// The sum of a side's samples, and what one of its runs came to on average. That is in the
/// event's unit, and makes up for lost samples and for multiplexing.
struct Measured : Weight {
    double amount = 0;
};

/// One function in both profiles. It is known by its name and its image's, so across rebuilds.
struct Change {
    std::string symbol;
    std::string file;            ///< For a JIT's function, the base name of its source.
    Profile* profile = nullptr;  ///< The later one, unless the function is gone.
    ReportRow row;               ///< In `profile`; without weights.
    Measured before;
    Measured after;
    double sigma = 0;  ///< The change in standard errors.
    bool significant = false;
    /// A significant rise, in percent of the earlier whole; of a share, in points.
    double cost = 0;

    double growth() const { return after.amount - before.amount; }
};

/// Finds a function of one side again on the other. Side 0 is the earlier one.
struct Matching {
    /// The later name of its image, its symbol, and its file as in Change.
    using Key = std::array<std::string, 3>;

    std::map<std::string, std::string> renamed_images;
    std::array<std::set<std::string>, 2> contents;  ///< Of each side's sampled images.

    std::string later_name(size_t side, const Profile& profile, ImageId image) const;
    Key key_of(size_t side, const Profile& profile, FunctionId id) const;
};

struct Difference {
    EventId event{};  ///< In the later profile.
    EventId earlier_event{};
    Measured before;
    Measured after;
    std::array<size_t, 2> runs{};  ///< More than one needs Profile::Settings::by_run.
    bool modes_differ = false;     ///< One side leaves out the kernel, or user code.
    std::vector<Change> changes;   ///< The largest first.
    bool significant = false;      ///< The change of the whole.
    /// The rise of the whole in percent, if it is significant, or else as far as significant
    /// changes of functions explain it. Of shares, the sum of the changes' costs.
    double cost = 0;
    /// The rise of the whole, in percent, from which on it is significant.
    double resolution = 0;
    bool has_spread = false;  ///< That allows for runs that differ by more than their sampling.
    Matching matching;
    NoiseLimits limits;
    double per_sample = 1;  ///< As Amounts::per_sample, of the whole.

    double percent_change() const { return 100 * (after.amount / before.amount - 1); }
    /// In percentage points.
    double shift(const Change& change) const {
        return percent(change.after, after) - percent(change.before, before);
    }
};

/// One for each event that both have; it is an Error if there is none.
std::vector<Difference> compare(Profile& before, Profile& after, const Comparison& how);
/// Of some samples of each. Neither column is empty.
Difference compare(Profile& before, const Column& earlier, Profile& after, const Column& later,
                   const Comparison& how);

/// By its name, or else by that without modifiers, which perf adds of its own accord.
std::optional<EventId> same_event_in(const Profile& profile, const Event& wanted);
/// Which copies and parts of a function the compiler makes, and their numbers, vary by build.
std::string without_clone_suffix(const std::string& name);

}  // namespace dcprof::analysis
