// SPDX-License-Identifier: GPL-2.0-or-later
// Building the call tree, and laying it out from either end.
#include "analysis/call_tree.h"

#include <tsl/robin_map.h>

#include <algorithm>
#include <tuple>

#include "base/hash.h"

namespace dcprof::analysis {
namespace {

using Node = StackTree::Node;
constexpr Node kRoot = StackTree::kRoot;

}  // namespace

/// A sample counts for a recursive function once, at the innermost call. So each node keeps its
/// total less those of the nearest nodes below it that have the same function.
std::vector<Climber> starting_climbers(const CallTree& tree) {
    std::vector<Climber> climbers(tree.size());
    std::vector<Node> innermost;  // By function, on the current path.
    std::vector<Node> shadowed;
    tree.walk(
        [&](Node id) {
            const size_t function = index_of(tree.function(id));
            innermost.resize(std::max(innermost.size(), function + 1));
            const Node outer = std::exchange(innermost[function], id);
            shadowed.push_back(outer);
            climbers[id] = {id, tree.self[id], tree.total[id]};
            if (outer != kRoot) {
                climbers[outer].total -= tree.total[id];
            }
        },
        [&](Node id) {
            innermost[index_of(tree.function(id))] = shadowed.back();
            shadowed.pop_back();
        });
    return climbers;
}

std::vector<Branch> branch_out(const CallTree& tree, const std::vector<Climber>& climbers,
                               uint32_t depth) {
    std::vector<Branch> branches;
    tsl::robin_map<FunctionId, size_t, MixedHash> positions;
    for (const Climber& climber : climbers) {
        if (climber.node == kRoot || climber.total.empty()) {
            continue;
        }
        const FunctionId function = tree.function(climber.node);
        const auto [entry, is_new] = positions.try_emplace(function, branches.size());
        if (is_new) {
            branches.push_back({.row = {function, depth}});
        }
        Branch& branch = branches[entry->second];
        branch.row.self += climber.self;
        branch.row.total += climber.total;
        branch.climbers.push_back({tree.parent(climber.node), climber.self, climber.total});
    }
    return branches;
}

CallTree::CallTree(Profile& profile, const Column& column, bool inline_frames) : self(1) {
    StackPlanter planter(*this, profile, {inline_frames}, [](const Site& site) {
        return static_cast<uint32_t>(site.place.function);
    });
    for (const Bucket* bucket : column.buckets) {
        const Node leaf = planter.plant(kRoot, bucket->stack, bucket->end);
        self.resize(size());
        self[leaf] += bucket->weight;
    }
    total = add_up(self);
}

std::vector<TreeRow> top_down(const CallTree& tree, double threshold) {
    std::vector<TreeRow> rows;
    std::vector<std::pair<Node, uint32_t>> pending;  // With its depth; the next one last.
    const auto add_children = [&](Node parent, uint32_t depth) {
        const auto first = static_cast<ptrdiff_t>(pending.size());
        for (Node id = tree.first_child(parent); id != kRoot; id = tree.next_sibling(id)) {
            if (percent(tree.total[id], tree.total[kRoot]) >= threshold) {
                pending.emplace_back(id, depth);
            }
        }
        std::stable_sort(pending.begin() + first, pending.end(), [&](const auto& a, const auto& b) {
            return tree.total[a.first] < tree.total[b.first];
        });
    };
    add_children(kRoot, 0);
    while (!pending.empty()) {
        const auto [id, depth] = pending.back();
        pending.pop_back();
        rows.push_back({tree.function(id), depth, tree.self[id], tree.total[id]});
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
            if (percent(branch.row.total, tree.total[kRoot]) >= threshold) {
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
