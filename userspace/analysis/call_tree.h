// SPDX-License-Identifier: GPL-2.0-or-later
// Stacks of functions, from the root down, with their inline frames.
#pragma once

#include <vector>

#include "analysis/columns.h"
#include "analysis/stack_tree.h"

namespace dcprof::analysis {

/// The root has no function. A cut stack hangs below a node for kTruncated.
struct CallTree : StackTree {
    CallTree(Profile& profile, const Column& column, bool inline_frames);

    FunctionId function(Node node) const { return static_cast<FunctionId>(frame(node)); }

    std::vector<Weight> self;  ///< By node, as is the total.
    std::vector<Weight> total;
};

/// A row of a tree as it is shown. Its children follow it, heaviest first.
struct TreeRow {
    FunctionId function = kNoFunction;
    uint32_t depth = 0;
    Weight self;
    Weight total;
};

/// From the entry points to their callees. Rows whose total is below `threshold` percent go.
std::vector<TreeRow> top_down(const CallTree& tree, double threshold);

/// From every function to its callers. A caller's row has the parts of that function's self and
/// total weights that came by this path.
std::vector<TreeRow> bottom_up(const CallTree& tree, double threshold);

// The same a step at a time, for a reader who opens only some of its branches.

/// Weights that have been followed up the tree as far as `node`.
struct Climber {
    StackTree::Node node = StackTree::kRoot;
    Weight self;
    Weight total;
};

/// A row of the bottom-up tree whose callers have yet to be worked out.
struct Branch {
    TreeRow row;
    std::vector<Climber> climbers;
};

std::vector<Climber> starting_climbers(const CallTree& tree);
/// Groups the climbers by the function that they have reached, and moves each one step up.
std::vector<Branch> branch_out(const CallTree& tree, const std::vector<Climber>& climbers,
                               uint32_t depth);

}  // namespace dcprof::analysis
