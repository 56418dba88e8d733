// SPDX-License-Identifier: GPL-2.0-or-later
// Building a tree of stacks, and walking it without recursion.
#include "analysis/stack_tree.h"

#include <algorithm>

namespace dcprof::analysis {

StackTree::Node StackTree::child(Node parent, uint32_t frame) {
    // Most nodes have a single child, which is found without hashing.
    const Node first = nodes_[parent].first_child;
    if (first == kRoot) {
        nodes_.push_back({parent, frame});
        return nodes_[parent].first_child = size() - 1;
    }
    if (nodes_[first].frame == frame) {
        return first;
    }
    Node& found = later_children_[uint64_t{parent} << 32 | frame];
    if (found == kRoot) {
        nodes_.push_back({parent, frame, kRoot, nodes_[first].next_sibling});
        found = nodes_[first].next_sibling = size() - 1;
    }
    return found;
}

std::vector<Weight> StackTree::add_up(std::vector<Weight> weights) const {
    weights.resize(size());
    for (Node node = size(); node-- > 1;) {
        weights[parent(node)] += weights[node];
    }
    return weights;
}

std::vector<StackTree::Visit> StackTree::preorder(std::span<const std::string> names) const {
    std::vector<Visit> order;
    order.reserve(size());
    std::vector<Visit> pending;  // The next one last.
    const auto add_children = [&](Node parent, uint32_t depth) {
        const auto first = static_cast<ptrdiff_t>(pending.size());
        for (Node node = first_child(parent); node != kRoot; node = next_sibling(node)) {
            pending.push_back({node, depth});
        }
        std::sort(pending.begin() + first, pending.end(),
                  [&](Visit a, Visit b) { return names[frame(a.node)] > names[frame(b.node)]; });
    };
    add_children(kRoot, 0);
    while (!pending.empty()) {
        order.push_back(pending.back());
        pending.pop_back();
        add_children(order.back().node, order.back().depth + 1);
    }
    return order;
}

std::vector<Site> sites_at(Functions& functions, LocationId location, Detail detail) {
    if (!detail.inline_frames && !detail.lines) {
        return {{location, 0, {functions.at(location)}}};
    }
    const std::span<const Place> places = functions.places_at(location);
    std::vector<Site> sites(detail.inline_frames ? places.size() : 1);
    for (uint32_t depth = 0; depth < sites.size(); ++depth) {
        sites[depth] = {location, depth, places[places.size() - 1 - depth]};
    }
    return sites;
}

StackPlanter::StackPlanter(StackTree& tree, Profile& profile, Detail detail, FrameOf frame_of)
    : tree_(tree),
      profile_(profile),
      detail_(detail),
      frame_of_(std::move(frame_of)),
      planted_(profile.catalog().stacks().size()),
      ranges_(profile.catalog().locations().size()) {}

std::span<const uint32_t> StackPlanter::frames_at(LocationId location) {
    FrameRange& range = ranges_[index_of(location)];
    if (range.count == 0) {
        range.first = static_cast<uint32_t>(frames_.size());
        for (const Site& site : sites_at(profile_.functions(), location, detail_)) {
            frames_.push_back(frame_of_(site));
            ++range.count;
        }
    }
    return std::span(frames_).subspan(range.first, range.count);
}

StackTree::Node StackPlanter::plant(StackTree::Node root, StackId stack, StackEnd end) {
    if (is_truncated(end)) {
        if (!truncated_frame_) {
            truncated_frame_ = frame_of_({.place = {kTruncated}});
        }
        root = tree_.child(root, *truncated_frame_);
    }
    const Catalog& catalog = profile_.catalog();
    StackTree::Node node = root;
    for (; stack != kEmptyStack; stack = catalog[stack].caller) {
        if (const Planted known = planted_[index_of(stack)];
            known.node != StackTree::kRoot && known.root == root) {
            node = known.node;
            break;
        }
        pending_.push_back(stack);
    }
    for (; !pending_.empty(); pending_.pop_back()) {
        for (const uint32_t frame : frames_at(catalog[pending_.back()].location)) {
            node = tree_.child(node, frame);
        }
        planted_[index_of(pending_.back())] = {root, node};
    }
    return node;
}

}  // namespace dcprof::analysis
