// SPDX-License-Identifier: GPL-2.0-or-later
// Stacks of functions, from the root down, with their inline frames.
//
// The catalog's stacks are of addresses and already form a tree, so each of them becomes a node
// here by one step from its caller's node. The work is linear in the stacks, whatever their depth.
#pragma once

#include <memory>
#include <vector>

#include "analysis/columns.h"

namespace dcprof::analysis {

enum class NodeId : uint32_t {};

/// It has no function, and stands above the outermost frames.
constexpr NodeId kRootNode{0};

/// A node comes after its parent in the table. Child and sibling are kRootNode if there is none.
struct CallNode {
    FunctionId function = kNoFunction;
    NodeId parent = kRootNode;
    NodeId first_child = kRootNode;
    NodeId next_sibling = kRootNode;
    Weight self;
    Weight total;
};

class CallTree {
public:
    /// Without weights, for those who keep their own by node_of().
    CallTree(Profile& profile, bool inline_frames);
    CallTree(Profile& profile, const Column& column, bool inline_frames);
    ~CallTree();

    /// The node of a stack's innermost frame, added if it is new. A cut stack hangs below a node
    /// for kTruncated.
    NodeId node_of(StackId stack, StackEnd end);

    const CallNode& operator[](NodeId id) const { return nodes_[id]; }
    size_t size() const { return nodes_.size(); }

    /// Calls `enter` and `leave` for each node below the root, depth first, without recursion.
    template <typename Enter, typename Leave>
    void walk(Enter enter, Leave leave) const {
        for (NodeId node = nodes_[kRootNode].first_child; node != kRootNode;) {
            enter(node);
            NodeId next = nodes_[node].first_child;
            while (next == kRootNode && node != kRootNode) {
                leave(node);
                next = nodes_[node].next_sibling;
                node = nodes_[node].parent;
            }
            node = next;
        }
    }

private:
    struct Index;

    NodeId child(NodeId parent, FunctionId function);

    Profile& profile_;
    bool inline_frames_;
    Table<NodeId, CallNode> nodes_;
    std::unique_ptr<Index> index_;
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

}  // namespace dcprof::analysis
