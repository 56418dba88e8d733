// SPDX-License-Identifier: GPL-2.0-or-later
// How every view writes figures and names, and looks for a name, in a list or in a call tree.
#pragma once

#include "tui/screen_line.h"
#include "tui/slice.h"

namespace dcprof::tui {

constexpr size_t kShareWidth = 7;
constexpr size_t kAmountWidth = 9;
/// From here on, a table has room for more columns.
constexpr size_t kWideScreen = 100;

/// "12 ms", or else the number of samples.
std::string amount_of(const Slice& slice, const analysis::Weight& part);
/// "12.50% (12 ms)".
std::string describe_share(const Slice& slice, const analysis::Weight& part);
/// Blank for nothing, as is the next.
ScreenLine share_field(const Slice& slice, const analysis::Weight& part);
/// The share, and beside it the amount.
ScreenLine figures(const Slice& slice, const analysis::Weight& part);
/// The heading of figures().
std::string figure_titles(const Slice& slice, std::string_view share);

/// Shortened to fit, and marked if it is inlined.
std::string function_label(const Slice& slice, analysis::FunctionId id, size_t columns);
/// As much of the whole name as fits, and its image.
std::string describe_function(const Slice& slice, analysis::FunctionId id, size_t columns);
/// As --time takes it: "1s-2.5s".
std::string describe_times(TimeRange time);

/// That of its row on the page of code.
uint64_t id_of_line(const std::string& path, uint32_t line);

/// Finds text in any letter case. With nothing to look for, all is found.
class Search {
public:
    explicit Search(std::string_view wanted);

    bool is_active() const { return !wanted_.empty(); }
    bool finds(std::string_view text) const;
    /// In its whole name, its short name or the name of its image. Use it with one slice only.
    bool finds(const Slice& slice, analysis::FunctionId id);

private:
    std::string wanted_;
    std::vector<std::optional<bool>> known_;  ///< By function.
};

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
