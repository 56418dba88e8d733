// SPDX-License-Identifier: GPL-2.0-or-later
// The samples of one profile that a scope chooses, and their sums, each made when first asked for.
#pragma once

#include <array>
#include <memory>

#include "analysis/call_graph.h"
#include "analysis/call_tree.h"
#include "tui/page.h"

namespace dcprof::tui {

class Slice {
public:
    /// `across_builds`: the scope's names may be those of another build of the program.
    Slice(std::shared_ptr<analysis::Profile> profile, EventId event, Scope scope,
          bool across_builds);

    analysis::Profile& profile() const { return *profile_; }
    analysis::Functions& functions() const { return profile_->functions(); }
    const Scope& scope() const { return scope_; }
    const analysis::Columns& columns() const { return columns_; }
    const analysis::Column& column() const { return columns_.front(); }
    const analysis::Weight& total() const { return column().total; }
    const Event& event() const { return profile_->catalog()[column().event]; }
    /// Whether periods are nanoseconds.
    bool is_timed() const { return event().counts_nanoseconds() || event().off_cpu; }
    bool selects(const analysis::BucketKey& bucket) const;

    const analysis::CallTree& tree(bool inline_frames);
    /// Every function on any stack, at depth 0, as the flat report orders them; then by total.
    const std::vector<analysis::TreeRow>& costs(bool inline_frames);
    const std::vector<analysis::CallGraphEntry>& call_graph(bool inline_frames);
    /// The roots of the bottom-up tree.
    const std::vector<analysis::Branch>& leaves(bool inline_frames);

    FunctionName name_of(analysis::FunctionId id) const;
    /// kNoFunction if this profile has no such function.
    analysis::FunctionId find(const FunctionName& wanted) const;
    /// A number that stands for the function in all profiles of one build.
    uint64_t mark_of(analysis::FunctionId id) const;

private:
    struct Sums {
        std::optional<analysis::CallTree> tree;
        std::optional<std::vector<analysis::TreeRow>> costs;
        std::optional<std::vector<analysis::CallGraphEntry>> call_graph;
        std::optional<std::vector<analysis::Branch>> leaves;
    };

    bool is_image(ImageId image, const std::string& path) const;
    void find_focused_stacks();

    std::shared_ptr<analysis::Profile> profile_;
    Scope scope_;
    bool across_builds_;
    std::vector<bool> focused_;  ///< By stack; empty without a focus.
    bool only_cut_stacks_ = false;
    analysis::Columns columns_;
    std::array<Sums, 2> sums_;  ///< Without and with inline frames.
};

}  // namespace dcprof::tui
