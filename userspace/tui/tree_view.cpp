// SPDX-License-Identifier: GPL-2.0-or-later
// The call tree from either end. Only the branches that are open are worked out.
#include <fmt/format.h>

#include <set>

#include "analysis/short_name.h"
#include "tui/fields.h"
#include "tui/list_view.h"

namespace dcprof::tui {
namespace {

using analysis::CallTree;
using analysis::FunctionId;

/// A node of either tree, with what it takes to find its children.
struct Twig {
    analysis::TreeRow costs;
    CallTree::Node node = CallTree::kRoot;                           ///< From the top down.
    std::shared_ptr<const std::vector<analysis::Climber>> climbers;  ///< From the bottom up.
    /// If there are any, this is no function but one row for small siblings.
    std::vector<Twig> members;
};

/// A row: a node, or a chain of them through which exactly the same samples pass.
struct TreeItem {
    static constexpr size_t kNoParent = SIZE_MAX;

    std::vector<FunctionId> chain;
    analysis::TreeRow costs;
    size_t parent = kNoParent;  ///< Its row.
    bool is_last = false;       ///< Of its parent's children.
    bool has_children = false;
    bool is_open = false;
    size_t members = 0;
};

class TreeView final : public ListView {
public:
    explicit TreeView(const Context& context)
        : ListView(context, context.slice()),
          tree_(slice_->tree(context.inline_frames())),
          is_top_down_(page_.kind == Kind::top_down),
          search_(page_.search),
          subject_(page_.subject ? slice_->find(*page_.subject) : analysis::kNoFunction) {
        title = is_top_down_ ? "Tree from the top down" : "Tree from the bottom up";
        hints = "Enter open or close  + open all  a code  z chains  f focus";
        heading = (has_self_time() ? figure_titles(*slice_, "self%") : "  self%") +
                  figure_titles(*slice_, "total%") + "  function";
        if (is_top_down_) {
            find_ways();
        }
        lay_out();
    }

    bool press(int key) override {
        if (rows.empty()) {
            return false;
        }
        const size_t row = page_.cursor.row();
        const TreeItem& item = items_[row];
        const bool closes =
            key == '-' || key == keys::kLeft || (key == keys::kEnter && item.is_open);
        const bool opens = key == '+' || key == keys::kRight || key == keys::kEnter;
        if (closes && !item.is_open) {
            page_.cursor.jump_to(item.parent == TreeItem::kNoParent ? row : item.parent);
            pin();
        } else if (key == keys::kRight && item.is_open) {
            ListView::press(keys::kDown);
        } else if ((closes || opens) && item.has_children) {
            pin();
            page_.is_open[rows[row].id] = !closes;
            lay_out(key == '+' ? std::optional(row) : std::nullopt);
        } else {
            return ListView::press(key);
        }
        return true;
    }

    std::vector<ScreenLine> draw() override {
        // Deep rows would leave the screen, so it moves sideways with the cursor.
        const auto most = static_cast<uint32_t>(context_.size.width / 10);
        const uint32_t depth = rows.empty() ? 0 : items_[page_.cursor.row()].costs.depth;
        hidden_levels_ = depth - std::min(depth, most);
        return ListView::draw();
    }

    std::string detail() const override {
        if (rows.empty() || items_[page_.cursor.row()].chain.size() == 1) {
            return ListView::detail();
        }
        return chain_label(items_[page_.cursor.row()].chain, context_.size.width);
    }

private:
    struct Pending {
        Twig twig;
        size_t parent = TreeItem::kNoParent;
        bool is_last = false;
        bool opens_all = false;
    };

    bool has_self_time() const { return !is_top_down_ || context_.size.width >= kWideScreen; }

    /// The ways down to the matches of a search, or else to the page's function.
    void find_ways() {
        if (search_.is_active()) {
            goals_ = outermost_matches(*slice_, tree_, search_);
            title += "; found " + describe_share(*slice_, total_of(tree_, goals_));
        } else if (const auto node = heaviest_node_of(tree_, subject_); node != CallTree::kRoot) {
            goals_ = {node};
        }
        for (const CallTree::Node goal : goals_) {
            for (auto node = tree_.parent(goal); ways_.insert(node).second;) {
                node = tree_.parent(node);
            }
        }
        goal_set_.insert(goals_.begin(), goals_.end());
    }

    std::vector<Twig> callees_of(CallTree::Node parent) const {
        const bool only_ways =
            search_.is_active() && (parent == CallTree::kRoot || ways_.contains(parent));
        std::vector<Twig> twigs;
        for (const CallTree::Node node : children_by_weight(tree_, parent)) {
            if (!only_ways || ways_.contains(node) || goal_set_.contains(node)) {
                twigs.push_back(
                    {{tree_.function(node), 0, tree_.self[node], tree_.total[node]}, node});
            }
        }
        return twigs;
    }

    static std::vector<Twig> heaviest_first(std::vector<Twig> twigs) {
        std::ranges::stable_sort(twigs, std::greater{}, [](const Twig& twig) {
            return std::pair(twig.costs.self, twig.costs.total);
        });
        return twigs;
    }

    /// Small branches would push the large ones off the screen.
    std::vector<Twig> with_small_ones_grouped(std::vector<Twig> twigs,
                                              const analysis::Weight& whole,
                                              size_t least_kept) const {
        constexpr double kLeastPercentOfParent = 5;
        constexpr double kLeastPercent = 1;
        std::vector<Twig> kept;
        Twig group;
        for (Twig& twig : twigs) {
            const bool is_kept =
                kept.size() < least_kept ||
                percent(twig.costs.total, whole) >= kLeastPercentOfParent ||
                percent(twig.costs.total, slice_->total()) >= kLeastPercent ||
                (is_top_down_ && (ways_.contains(twig.node) || goal_set_.contains(twig.node)));
            if (!is_kept) {
                group.costs.total += twig.costs.total;
            }
            (is_kept ? kept : group.members).push_back(std::move(twig));
        }
        if (!group.members.empty()) {
            kept.push_back(std::move(group.members.size() == 1 ? group.members[0] : group));
        }
        return kept;
    }

    std::vector<Twig> children_of(const Twig& twig) const {
        if (!twig.members.empty()) {
            return twig.members;
        }
        if (is_top_down_) {
            return callees_of(twig.node);
        }
        std::vector<Twig> twigs;
        for (analysis::Branch& branch : branch_out(tree_, *twig.climbers, 0)) {
            twigs.push_back({.costs = branch.row,
                             .climbers = std::make_shared<const std::vector<analysis::Climber>>(
                                 std::move(branch.climbers))});
        }
        return heaviest_first(std::move(twigs));
    }

    std::vector<Twig> roots() {
        if (is_top_down_) {
            return callees_of(CallTree::kRoot);
        }
        std::vector<Twig> twigs;
        for (const analysis::Branch& branch : slice_->leaves(context_.inline_frames())) {
            if (search_.finds(*slice_, branch.row.function)) {
                twigs.push_back({.costs = branch.row, .climbers = {slice_, &branch.climbers}});
            }
        }
        return heaviest_first(std::move(twigs));
    }

    bool has_children(const Twig& twig) const {
        if (!twig.members.empty()) {
            return true;
        }
        return is_top_down_ ? tree_.first_child(twig.node) != CallTree::kRoot
                            : std::ranges::any_of(*twig.climbers, [](const auto& climber) {
                                  return climber.node != CallTree::kRoot;
                              });
    }

    /// Follows `twig` to the end of its chain.
    std::vector<FunctionId> follow_chain(Twig& twig, bool is_root) const {
        std::vector<FunctionId> chain{twig.costs.function};
        while (context_.settings.fold_chains && (is_top_down_ || !is_root) &&
               !goal_set_.contains(twig.node)) {
            std::vector<Twig> children = children_of(twig);
            if (children.size() != 1 || children[0].costs.total != twig.costs.total) {
                break;
            }
            twig = std::move(children[0]);
            chain.push_back(twig.costs.function);
        }
        return chain;
    }

    /// Before the user has opened or closed it.
    bool starts_open(const Twig& twig, const TreeItem& item, size_t root) const {
        constexpr double kHotPathPercent = 10;
        if (!twig.members.empty()) {
            return false;
        }
        if (is_top_down_) {
            return ways_.contains(twig.node) ||
                   (!search_.is_active() &&
                    percent(twig.costs.total, slice_->total()) >= kHotPathPercent);
        }
        const TreeItem& leaf = item.parent == TreeItem::kNoParent ? item : items_[root];
        return (subject_ == analysis::kNoFunction ? root == 0 : leaf.chain[0] == subject_) &&
               percent(item.costs.total, leaf.costs.total) >= 3 * kHotPathPercent;
    }

    /// Below the row `open_all`, all is opened but the smallest branches, which are countless.
    void lay_out(std::optional<size_t> open_all = {}) {
        constexpr double kLeastOpenedPercent = 1;
        constexpr size_t kLeastShown = 5;
        rows.clear();
        items_.clear();
        std::vector<Pending> pending;  // The next one last.
        const auto add_pending = [&](std::vector<Twig> twigs, size_t parent, bool opens_all) {
            for (auto twig = twigs.rbegin(); twig != twigs.rend(); ++twig) {
                pending.push_back({std::move(*twig), parent, twig == twigs.rbegin(), opens_all});
            }
        };
        add_pending(roots(), TreeItem::kNoParent, false);
        size_t start = 0;
        size_t root = 0;
        while (!pending.empty()) {
            Pending next = std::move(pending.back());
            pending.pop_back();
            const size_t row = rows.size();
            const bool is_root = next.parent == TreeItem::kNoParent;
            root = is_root ? row : root;
            const uint64_t id = hash_pair(is_root ? 0 : rows[next.parent].id,
                                          slice_->mark_of(next.twig.costs.function));
            TreeItem item{.chain = follow_chain(next.twig, is_root),
                          .parent = next.parent,
                          .is_last = next.is_last};
            item.costs = next.twig.costs;
            item.costs.depth = is_root ? 0 : items_[next.parent].costs.depth + 1;
            item.has_children = has_children(next.twig);
            item.members = next.twig.members.size();
            if (next.opens_all &&
                percent(item.costs.total, items_[*open_all].costs.total) >= kLeastOpenedPercent) {
                page_.is_open[id] = true;
            }
            const auto chosen = page_.is_open.find(id);
            item.is_open = item.has_children &&
                           (chosen != page_.is_open.end() ? chosen->second
                                                          : starts_open(next.twig, item, root));
            if (is_top_down_ ? !goals_.empty() && next.twig.node == goals_.front()
                             : is_root && item.chain[0] == subject_) {
                start = row;
            }
            if (item.is_open) {
                // One who opens a row wants to see something.
                const size_t least_kept = item.members > 0                ? SIZE_MAX
                                          : chosen != page_.is_open.end() ? kLeastShown
                                                                          : 0;
                add_pending(
                    with_small_ones_grouped(children_of(next.twig), item.costs.total, least_kept),
                    row, next.opens_all || open_all == row);
            }
            rows.push_back({id, [this, row] { return line_of(items_[row]); },
                            is_top_down_ ? item.chain.back() : item.chain.front()});
            items_.push_back(std::move(item));
        }
        place_cursor(start);
    }

    std::string guides_of(const TreeItem& item) const {
        const size_t most = context_.size.width / 6;
        std::vector<const TreeItem*> line;  // From the row up.
        for (const TreeItem* at = &item; at->costs.depth > hidden_levels_;
             at = &items_[at->parent]) {
            line.push_back(at);
        }
        std::string guides = hidden_levels_ > 0 ? "‹" : "";
        for (size_t up = line.size(); up-- > 0;) {
            if (up == 0) {
                guides += item.is_last ? "└─" : "├─";
            } else if (line.size() - up < most) {
                guides += line[up]->is_last ? "  " : "│ ";
            } else if (line.size() - up == most) {
                guides += "…";
            }
        }
        return guides;
    }

    /// The row's own function is at one end, and as many as fit of the others lead up to it.
    std::string chain_label(const std::vector<FunctionId>& chain, size_t columns) const {
        if (chain.size() == 1) {
            return function_label(*slice_, chain[0], columns);
        }
        const std::string arrow = is_top_down_ ? " › " : " ‹ ";
        const auto joined = [&](const std::string& near, const std::string& far) {
            return is_top_down_ ? far + arrow + near : near + arrow + far;
        };
        const auto name = [&](size_t distance) {
            const FunctionId id = chain[is_top_down_ ? chain.size() - 1 - distance : distance];
            return analysis::short_name(slice_->functions().frame_name(id));
        };
        const auto with_rest = [&](const std::string& label, size_t shown) {
            return shown == chain.size() ? label : joined(label, "…");
        };
        std::string label = analysis::name_to_fit(
            name(0), columns - std::min(columns, columns_of(with_rest("", 1))));
        size_t shown = 1;
        for (; shown < chain.size(); ++shown) {
            const std::string longer = joined(label, name(shown));
            if (columns_of(with_rest(longer, shown + 1)) > columns) {
                break;
            }
            label = longer;
        }
        return with_rest(label, shown);
    }

    ScreenLine line_of(const TreeItem& item) {
        ScreenLine line = has_self_time() ? figures(*slice_, item.costs.self)
                                          : share_field(*slice_, item.costs.self);
        line.add(figures(*slice_, item.costs.total)).add(" ").add(guides_of(item), Emphasis::faint);
        line.add(item.has_children && !item.is_open ? "+" : " ");
        if (item.members > 0) {
            return line.add(fmt::format("{} smaller ones", item.members), Emphasis::faint);
        }
        const bool is_found =
            is_top_down_ && search_.is_active() && search_.finds(*slice_, item.chain.back());
        return line.add(chain_label(item.chain, line.room_in(context_.size.width)),
                        is_found ? Emphasis::found : Emphasis::none);
    }

    const CallTree& tree_;
    bool is_top_down_;
    Search search_;
    FunctionId subject_;
    std::vector<CallTree::Node> goals_;  ///< The heaviest first.
    std::set<CallTree::Node> goal_set_;
    std::set<CallTree::Node> ways_;  ///< The nodes above the goals.
    std::vector<TreeItem> items_;    ///< By row.
    uint32_t hidden_levels_ = 0;
};

}  // namespace

std::unique_ptr<View> make_tree(const Context& context) {
    return std::make_unique<TreeView>(context);
}

}  // namespace dcprof::tui
