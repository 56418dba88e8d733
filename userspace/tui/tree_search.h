// SPDX-License-Identifier: GPL-2.0-or-later
// Finding nodes in a call tree, for the tree and the flame graph.
#pragma once

#include "tui/fields.h"

namespace dcprof::tui {

/// The heaviest first.
std::vector<analysis::CallTree::Node> children_by_weight(const analysis::CallTree& tree,
                                                         analysis::CallTree::Node parent);
/// The root if the function is not in the tree.
analysis::CallTree::Node heaviest_node_of(const analysis::CallTree& tree,
                                          analysis::FunctionId function);
/// The matches that have none above them, the heaviest first. No sample is in two of them.
std::vector<analysis::CallTree::Node> outermost_matches(const Slice& slice,
                                                        const analysis::CallTree& tree,
                                                        Search& search);

analysis::Weight total_of(const analysis::CallTree& tree,
                          std::span<const analysis::CallTree::Node> nodes);

}  // namespace dcprof::tui
