// SPDX-License-Identifier: GPL-2.0-or-later
// Building the call tree, and laying it out from either end.
#include "analysis/call_tree.h"

#include <tsl/robin_map.h>

#include <algorithm>
#include <tuple>

#include "base/hash.h"

namespace dcprof::analysis {
namespace {

/// Weights that have been followed up the tree as far as `node`.
struct Climber {
    NodeId node = kRootNode;
    Weight self;
    Weight total;
};

/// A row of the bottom-up tree whose callers have yet to be worked out.
struct Branch {
    TreeRow row;
    std::vector<Climber> climbers;
};

/// A sample counts for a recursive function once, at the innermost call. So each node keeps its
/// total less those of the nearest nodes below it that have the same function.
std::vector<Climber> starting_climbers(const CallTree& tree) {
    std::vector<Climber> climbers(tree.size());
    std::vector<NodeId> innermost;  // By function, on the current path.
    std::vector<NodeId> shadowed;
    tree.walk(
        [&](NodeId id) {
            const CallNode& node = tree[id];
            innermost.resize(std::max(innermost.size(), index_of(node.function) + 1));
            const NodeId outer = std::exchange(innermost[index_of(node.function)], id);
            shadowed.push_back(outer);
            climbers[index_of(id)] = {id, node.self, node.total};
            if (outer != kRootNode) {
                climbers[index_of(outer)].total -= node.total;
            }
        },
        [&](NodeId id) {
            innermost[index_of(tree[id].function)] = shadowed.back();
            shadowed.pop_back();
        });
    return climbers;
}

/// Groups the climbers by the function that they have reached, and moves each one step up.
std::vector<Branch> branch_out(const CallTree& tree, const std::vector<Climber>& climbers,
                               uint32_t depth) {
    std::vector<Branch> branches;
    tsl::robin_map<FunctionId, size_t, MixedHash> positions;
    for (const Climber& climber : climbers) {
        if (climber.node == kRootNode || climber.total.empty()) {
            continue;
        }
        const CallNode& node = tree[climber.node];
        const auto [entry, is_new] = positions.try_emplace(node.function, branches.size());
        if (is_new) {
            branches.push_back({.row = {node.function, depth}});
        }
        Branch& branch = branches[entry->second];
        branch.row.self += climber.self;
        branch.row.total += climber.total;
        branch.climbers.push_back({node.parent, climber.self, climber.total});
    }
    return branches;
}

}  // namespace

struct CallTree::Index {
    tsl::robin_map<uint64_t, NodeId, MixedHash> children;  ///< By parent and function.
    std::vector<NodeId> of_whole_stack;
    std::vector<NodeId> of_cut_stack;
    std::vector<StackId> pending;
};

CallTree::CallTree(Profile& profile, bool inline_frames)
    : profile_(profile), inline_frames_(inline_frames), index_(std::make_unique<Index>()) {
    nodes_.add({});
}

CallTree::CallTree(Profile& profile, const Column& column, bool inline_frames)
    : CallTree(profile, inline_frames) {
    constexpr size_t kUsualDepth = 32;
    nodes_.reserve(
        std::min(profile.catalog().stacks().size(), kUsualDepth * column.buckets.size()));
    for (const Bucket* bucket : column.buckets) {
        const NodeId node = node_of(bucket->stack, bucket->end);
        nodes_[node].self += bucket->weight;
    }
    for (size_t index = nodes_.size(); index-- > 0;) {
        CallNode& node = nodes_[static_cast<NodeId>(index)];
        node.total += node.self;
        if (index > 0) {
            nodes_[node.parent].total += node.total;
        }
    }
}

CallTree::~CallTree() = default;

NodeId CallTree::child(NodeId parent, FunctionId function) {
    // Most nodes have one child at most, so the table holds only those that are not the first.
    const NodeId first = nodes_[parent].first_child;
    if (first == kRootNode) {
        const NodeId added = nodes_.add({function, parent});
        return nodes_[parent].first_child = added;
    }
    if (nodes_[first].function == function) {
        return first;
    }
    NodeId& found = index_->children[index_of(parent) << 32 | index_of(function)];
    if (found == kRootNode) {
        found = nodes_.add({function, parent, kRootNode, nodes_[first].next_sibling});
        nodes_[first].next_sibling = found;
    }
    return found;
}

NodeId CallTree::node_of(StackId stack, StackEnd end) {
    const Catalog& catalog = profile_.catalog();
    Functions& functions = profile_.functions();
    std::vector<NodeId>& known = is_truncated(end) ? index_->of_cut_stack : index_->of_whole_stack;
    known.resize(catalog.stacks().size());

    std::vector<StackId>& pending = index_->pending;
    for (; stack != kEmptyStack && known[index_of(stack)] == kRootNode;
         stack = catalog[stack].caller) {
        pending.push_back(stack);
    }
    NodeId node = known[index_of(stack)];
    if (stack == kEmptyStack && is_truncated(end)) {
        node = child(kRootNode, kTruncated);
    }
    for (; !pending.empty(); pending.pop_back()) {
        const LocationId location = catalog[pending.back()].location;
        if (inline_frames_) {
            const std::span<const Place> places = functions.places_at(location);
            for (auto place = places.rbegin(); place != places.rend(); ++place) {
                node = child(node, place->function);
            }
        } else {
            node = child(node, functions.at(location));
        }
        known[index_of(pending.back())] = node;
    }
    return node;
}

std::vector<TreeRow> top_down(const CallTree& tree, double threshold) {
    std::vector<TreeRow> rows;
    std::vector<std::pair<NodeId, uint32_t>> pending;  // With its depth; the next one last.
    const auto add_children = [&](NodeId parent, uint32_t depth) {
        const auto first = static_cast<ptrdiff_t>(pending.size());
        for (NodeId id = tree[parent].first_child; id != kRootNode; id = tree[id].next_sibling) {
            if (percent(tree[id].total, tree[kRootNode].total) >= threshold) {
                pending.emplace_back(id, depth);
            }
        }
        std::stable_sort(pending.begin() + first, pending.end(), [&](const auto& a, const auto& b) {
            return tree[a.first].total < tree[b.first].total;
        });
    };
    add_children(kRootNode, 0);
    while (!pending.empty()) {
        const auto [id, depth] = pending.back();
        pending.pop_back();
        rows.push_back({tree[id].function, depth, tree[id].self, tree[id].total});
        add_children(id, depth + 1);
    }
    return rows;
}

std::vector<TreeRow> bottom_up(const CallTree& tree, double threshold) {
    std::vector<TreeRow> rows;
    std::vector<Branch> pending;  // The next one last.
    const auto add_branches = [&](const std::vector<Climber>& climbers, uint32_t depth) {
        const auto first = static_cast<ptrdiff_t>(pending.size());
        for (Branch& branch : branch_out(tree, climbers, depth)) {
            if (percent(branch.row.total, tree[kRootNode].total) >= threshold) {
                pending.push_back(std::move(branch));
            }
        }
        std::stable_sort(pending.begin() + first, pending.end(), [](const auto& a, const auto& b) {
            return std::tie(a.row.self, a.row.total) < std::tie(b.row.self, b.row.total);
        });
    };
    add_branches(starting_climbers(tree), 0);
    while (!pending.empty()) {
        const Branch branch = std::move(pending.back());
        pending.pop_back();
        rows.push_back(branch.row);
        add_branches(branch.climbers, branch.row.depth + 1);
    }
    return rows;
}

}  // namespace dcprof::analysis
