// SPDX-License-Identifier: GPL-2.0-or-later
// Finding nodes in a call tree. A node comes after its parent, so one pass goes from the root down.
#include "tui/fields.h"

namespace dcprof::tui {
namespace {

using analysis::CallTree;

std::vector<CallTree::Node> by_weight(const CallTree& tree, std::vector<CallTree::Node> nodes) {
    std::ranges::stable_sort(nodes, std::greater{},
                             [&](CallTree::Node node) { return tree.total[node]; });
    return nodes;
}

}  // namespace

std::vector<CallTree::Node> children_by_weight(const CallTree& tree, CallTree::Node parent) {
    std::vector<CallTree::Node> nodes;
    for (auto node = tree.first_child(parent); node != CallTree::kRoot;
         node = tree.next_sibling(node)) {
        nodes.push_back(node);
    }
    return by_weight(tree, std::move(nodes));
}

CallTree::Node heaviest_node_of(const CallTree& tree, analysis::FunctionId function) {
    CallTree::Node heaviest = CallTree::kRoot;
    for (CallTree::Node node = 1; node < tree.size(); ++node) {
        if (tree.function(node) == function &&
            (heaviest == CallTree::kRoot || tree.total[node] > tree.total[heaviest])) {
            heaviest = node;
        }
    }
    return heaviest;
}

std::vector<CallTree::Node> outermost_matches(const Slice& slice, const CallTree& tree,
                                              Search& search) {
    std::vector<CallTree::Node> matches;
    std::vector<bool> is_covered(tree.size());
    for (CallTree::Node node = 1; node < tree.size(); ++node) {
        if (is_covered[tree.parent(node)]) {
            is_covered[node] = true;
        } else if (search.finds(slice, tree.function(node))) {
            is_covered[node] = true;
            matches.push_back(node);
        }
    }
    return by_weight(tree, std::move(matches));
}

analysis::Weight total_of(const CallTree& tree, std::span<const CallTree::Node> nodes) {
    analysis::Weight sum;
    for (const CallTree::Node node : nodes) {
        sum += tree.total[node];
    }
    return sum;
}

}  // namespace dcprof::tui
