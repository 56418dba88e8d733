// SPDX-License-Identifier: GPL-2.0-or-later
// Stacks as a tree whose frames are told apart in the way that a format needs: by their text, by
// function, or by instruction.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "analysis/profile.h"
#include "export/numbering.h"

namespace dcprof::exports {

/// A location has a site for its symbol, and one more for each function that is inlined there.
struct Site {
    LocationId location = kNoLocation;  ///< None for the root of the cut stacks.
    uint32_t inline_depth = 0;
    analysis::Place place;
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
    uint32_t size() const { return static_cast<uint32_t>(nodes_.size()); }

    /// All but the root, depth first. Siblings go by the names of their frames, if any are given.
    std::vector<Visit> preorder(std::span<const std::string> names = {}) const;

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
std::vector<Site> sites_at(analysis::Functions& functions, LocationId location, Detail detail);

/// Puts the stacks of a finished profile into a tree.
class StackPlanter {
public:
    /// Gives a site the number of its frame. It is asked once for each.
    using FrameOf = std::function<uint32_t(const Site& site)>;

    StackPlanter(StackTree& tree, analysis::Profile& profile, Detail detail, FrameOf frame_of);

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
    analysis::Profile& profile_;
    Detail detail_;
    FrameOf frame_of_;
    std::optional<uint32_t> truncated_frame_;
    std::vector<Planted> planted_;    ///< By stack.
    std::vector<FrameRange> ranges_;  ///< By location, into `frames_`.
    std::vector<uint32_t> frames_;
    std::vector<StackId> pending_;
};

}  // namespace dcprof::exports
