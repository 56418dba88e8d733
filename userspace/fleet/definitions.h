// SPDX-License-Identifier: GPL-2.0-or-later
// Fetches the definitions that an answer refers to, and enters them in a profile's catalog.
#pragma once

#include <tsl/robin_map.h>

#include "analysis/profile.h"
#include "fleet/schema.h"

namespace dcprof::fleet {

struct StackSum {
    uint64_t task = 0;
    uint64_t callers = 0;
    uint64_t leaf = 0;
    uint64_t samples = 0;
    uint64_t extra_period = 0;
    analysis::BucketKey key;
    uint64_t period = 0;  ///< Of its task.

    auto hashes() const { return std::tie(callers, leaf, task); }
};

class Definitions {
public:
    /// `days` is a condition on the column "day".
    Definitions(ClickHouse& store, std::string days, analysis::Profile& profile)
        : store_(store), days_(std::move(days)), profile_(profile), catalog_(profile.catalog()) {}

    /// Gives each sum its key and its period. Returns how many stacks, frames and images the store
    /// did not have. They are unknown, with a reason.
    size_t define(std::vector<StackSum>& sums, bool has_whole_stacks);

private:
    /// A row of `tasks`, as the catalog has it.
    struct StoredTask {
        analysis::BucketKey key;  ///< Without a stack.
        uint64_t period = 0;
        bool is_idle_thread = false;
    };
    /// Stacks before their frames are known. Node 0 is the empty stack.
    struct StackNodes {
        struct Node {
            uint32_t caller = 0;
            uint32_t frame = 0;  ///< A position in `locations_`.
        };
        std::vector<Node> nodes{1};
        std::vector<std::pair<uint64_t, uint32_t>> tops;  ///< Each stack's hash and last node.
    };

    template <typename Map>
    RowsIn fetch(const TableSchema& table, const Map& wanted, std::string_view order = "");
    void fetch_images();
    void fetch_tasks();
    StackNodes fetch_stacks();
    void fetch_frames();
    void fetch_code();
    void enter_frame(FrameRow& row);

    ClickHouse& store_;
    std::string days_;
    analysis::Profile& profile_;
    Catalog& catalog_;
    tsl::robin_map<uint64_t, ImageId> images_;
    tsl::robin_map<uint64_t, StoredTask> tasks_;
    tsl::robin_map<uint64_t, StackId> stacks_;
    tsl::robin_map<uint64_t, uint32_t> frames_;  ///< Positions in `locations_`.
    std::vector<LocationId> locations_;
    size_t missing_ = 0;
};

}  // namespace dcprof::fleet
