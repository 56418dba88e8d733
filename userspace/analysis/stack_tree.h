// SPDX-License-Identifier: GPL-2.0-or-later
// Stacks as a tree whose frames are told apart in the way that a view or a format needs: by their
// text, by function, or by instruction.
//
// The catalog's stacks are of addresses and already form a tree, so each of them becomes a node
// here by one step from its caller's node. The work is linear in the stacks, whatever their depth.
#pragma once

#include <tsl/robin_map.h>

#include <functional>
#include <span>
#include <vector>

#include "analysis/profile.h"
#include "base/hash.h"

namespace dcprof::analysis {

/// A location has a site for its symbol, and one more for each function that is inlined there.
struct Site {
    LocationId location = kNoLocation;  ///< None for the root of the cut stacks.
    uint32_t inline_depth = 0;
    Place place;
};

/// Paths of numbers, with each prefix stored once. A node comes after its parent.
class StackTree {
public:
    using Node = uint32_t;
    static constexpr Node kRoot = 0;

    struct Visit {
        Node node = kRoot;
        uint32_t depth = 0;  ///< 0 for the root's children.
    };

    /// Finds it or adds it.
    Node child(Node parent, uint32_t frame);

    Node parent(Node node) const { return nodes_[node].parent; }
    uint32_t frame(Node node) const { return nodes_[node].frame; }
    /// kRoot if there is none, as for the next sibling.
    Node first_child(Node node) const { return nodes_[node].first_child; }
    Node next_sibling(Node node) const { return nodes_[node].next_sibling; }
    uint32_t size() const { return static_cast<uint32_t>(nodes_.size()); }

    /// From the nodes' own weights, those that include all below them.
    std::vector<Weight> add_up(std::vector<Weight> weights) const;

    /// All but the root, depth first. Siblings go by the names of their frames.
    std::vector<Visit> preorder(std::span<const std::string> names) const;

    /// Calls `enter` and `leave` for each node below the root, depth first, without recursion.
    template <typename Enter, typename Leave>
    void walk(Enter enter, Leave leave) const {
        for (Node node = first_child(kRoot); node != kRoot;) {
            enter(node);
            Node next = first_child(node);
            while (next == kRoot && node != kRoot) {
                leave(node);
                next = next_sibling(node);
                node = parent(node);
            }
            node = next;
        }
    }

private:
    struct Links {
        Node parent = kRoot;
        uint32_t frame = 0;
        Node first_child = kRoot;
        Node next_sibling = kRoot;
    };

    std::vector<Links> nodes_{1};
    tsl::robin_map<uint64_t, Node, MixedHash> later_children_;  ///< By parent and frame.
};

/// What to look up in the debug information, which is the slow part of most exports.
struct Detail {
    bool inline_frames = false;
    bool lines = false;
};

/// The sites of a location, outermost first.
std::vector<Site> sites_at(Functions& functions, LocationId location, Detail detail);

/// Puts the stacks of a finished profile into a tree.
class StackPlanter {
public:
    /// Gives a site the number of its frame. It is asked once for each.
    using FrameOf = std::function<uint32_t(const Site& site)>;

    StackPlanter(StackTree& tree, Profile& profile, Detail detail, FrameOf frame_of);

    /// The node of the stack's innermost frame, below `root`.
    StackTree::Node plant(StackTree::Node root, StackId stack, StackEnd end);

private:
    /// Where a stack was planted last. Most stacks occur below one root only.
    struct Planted {
        StackTree::Node root = StackTree::kRoot;
        StackTree::Node node = StackTree::kRoot;
    };
    struct FrameRange {
        uint32_t first = 0;
        uint32_t count = 0;
    };

    std::span<const uint32_t> frames_at(LocationId location);

    StackTree& tree_;
    Profile& profile_;
    Detail detail_;
    FrameOf frame_of_;
    std::optional<uint32_t> truncated_frame_;
    std::vector<Planted> planted_;    ///< By stack.
    std::vector<FrameRange> ranges_;  ///< By location, into `frames_`.
    std::vector<uint32_t> frames_;
    std::vector<StackId> pending_;
};

}  // namespace dcprof::analysis
