// SPDX-License-Identifier: GPL-2.0-or-later
// The parts of a filter that are the same for all samples of a bucket.
#pragma once

#include <tsl/robin_map.h>

#include "analysis/profile.h"
#include "base/hash.h"

namespace dcprof::analysis {

/// Remembers a verdict for each row of a table, since matching patterns is slow.
template <typename Id>
class Verdicts {
public:
    template <typename Judge>
    bool operator()(Id id, Judge judge) {
        const auto [entry, is_new] = verdicts_.try_emplace(id);
        if (is_new) {
            entry.value() = judge();
        }
        return entry->second;
    }

private:
    tsl::robin_map<Id, bool, MixedHash> verdicts_;
};

class BucketFilter {
public:
    explicit BucketFilter(Profile& profile)
        : profile_(profile), catalog_(profile.catalog()), filter_(profile.filter()) {}

    bool accepts(const BucketKey& key);

private:
    bool accepts_task(const Task& task) const;
    bool accepts_images(const BucketKey& key);
    bool accepts_function(const BucketKey& key);
    bool is_in_focus(StackId stack);
    bool has_function(LocationId location, const std::vector<std::string>& patterns,
                      bool or_inlined);

    Profile& profile_;
    const Catalog& catalog_;
    const Filter& filter_;
    Verdicts<EventId> events_;
    Verdicts<TaskId> tasks_;
    Verdicts<uint64_t> images_;
    Verdicts<LocationId> leaves_;
    Verdicts<LocationId> focused_locations_;
    std::vector<std::optional<bool>> focused_stacks_;
    /// For each list of patterns.
    std::map<const void*, Verdicts<FunctionId>> functions_;
};

}  // namespace dcprof::analysis
