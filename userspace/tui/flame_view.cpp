// SPDX-License-Identifier: GPL-2.0-or-later
// The flame graph, with its root at the top. A box is as wide as its share of the box that is
// zoomed to, and one that would not get a column is left out.
#include <fmt/format.h>

#include <cmath>

#include "analysis/short_name.h"
#include "tui/fields.h"
#include "tui/view.h"

namespace dcprof::tui {
namespace {

using analysis::CallTree;

class FlameView final : public View {
public:
    explicit FlameView(const Context& context)
        : View(context, context.slice()),
          tree_(slice_->tree(context.inline_frames())),
          search_(page_.search),
          zoom_(node_at(page_.zoom)) {
        hints = "arrows move  Enter zoom  a code  c callers  / search  n next";
        if (search_.is_active()) {
            matches_ = outermost_matches(*slice_, tree_, search_);
            found_ = "; found " + describe_share(*slice_, total_of(tree_, matches_));
        }
        lay_out();
        show(page_.box       ? node_at(*page_.box)
             : page_.subject ? heaviest_node_of(tree_, slice_->find(*page_.subject))
                             : zoom_);
    }

    std::vector<ScreenLine> draw() override {
        std::vector<ScreenLine> lines;
        const auto [first, end] = page_.cursor.scroll(context_.size.height, levels_.size());
        for (size_t level = first; level < end; ++level) {
            ScreenLine& line = lines.emplace_back();
            for (const Box& box : levels_[level]) {
                const bool is_followed =
                    &box != &levels_[level].back() && (&box + 1)->column == box.column + box.width;
                line.resize(box.column).add(drawn(box, is_followed));
            }
        }
        return lines;
    }

    bool press(int key) override {
        if ((key == 'n' || key == 'N') && !matches_.empty()) {
            const size_t count = matches_.size();
            const size_t at = std::ranges::find(matches_, selected_) - matches_.begin();
            show(matches_[at == count ? 0 : (at + (key == 'n' ? 1 : count - 1)) % count]);
        } else if (key == keys::kLeft || key == keys::kRight) {
            const std::vector<Box>& level = levels_[page_.cursor.row()];
            const size_t at = std::ranges::find(level, selected_, &Box::node) - level.begin();
            selected_ = level[key == keys::kLeft ? at - std::min<size_t>(at, 1)
                                                 : std::min(at + 1, level.size() - 1)]
                            .node;
        } else if (!move_up_or_down(key)) {
            return false;
        }
        pin();
        return true;
    }

    void pin() override {
        page_.box = path_to(selected_);
        page_.zoom = path_to(zoom_);
    }

    std::optional<FunctionName> function() const override {
        return selected_ == CallTree::kRoot
                   ? std::nullopt
                   : std::optional(slice_->name_of(tree_.function(selected_)));
    }

    std::optional<Page> open() const override {
        if (selected_ == zoom_) {
            return std::nullopt;
        }
        Page next = page_;
        next.box = next.zoom = path_to(selected_);
        return next;
    }

    std::string detail() const override {
        const std::string text =
            fmt::format("{}, self {:.2f}%: ", describe_share(*slice_, tree_.total[selected_]),
                        percent(tree_.self[selected_], slice_->total()));
        return text + (selected_ == CallTree::kRoot
                           ? "all"
                           : describe_function(*slice_, tree_.function(selected_),
                                               ScreenLine(text).room_in(context_.size.width)));
    }

private:
    using Node = CallTree::Node;

    struct Box {
        Node node = CallTree::kRoot;
        double left = 0;  ///< Before rounding.
        size_t column = 0;
        size_t width = 0;
    };

    /// From a child of the root down to the node.
    std::vector<Node> way_to(Node node) const {
        std::vector<Node> way;
        for (; node != CallTree::kRoot; node = tree_.parent(node)) {
            way.push_back(node);
        }
        std::ranges::reverse(way);
        return way;
    }

    FramePath path_to(Node last) const {
        FramePath path;
        for (const Node node : way_to(last)) {
            path.push_back(slice_->mark_of(tree_.function(node)));
        }
        return path;
    }

    /// As far as this tree has the path.
    Node node_at(const FramePath& path) const {
        Node node = CallTree::kRoot;
        for (const uint64_t mark : path) {
            const std::vector<Node> children = children_by_weight(tree_, node);
            const auto next = std::ranges::find(
                children, mark, [&](Node child) { return slice_->mark_of(tree_.function(child)); });
            if (next == children.end()) {
                break;
            }
            node = *next;
        }
        return node;
    }

    double columns_for(Node node, Node zoom) const {
        return percent(tree_.total[node], tree_.total[zoom]) / 100 *
               static_cast<double>(context_.size.width);
    }

    void lay_out() {
        title = "Flame graph" + found_;
        if (zoom_ != CallTree::kRoot) {
            title += "; zoomed to " +
                     function_label(*slice_, tree_.function(zoom_), context_.size.width / 3);
        }
        levels_ = {{{.width = context_.size.width}}};
        for (const Node node : way_to(zoom_)) {
            levels_.push_back({{.node = node, .width = context_.size.width}});
        }
        for (;;) {
            std::vector<Box> below;
            for (const Box& box : levels_.back()) {
                double left = box.left;
                for (const Node child : children_by_weight(tree_, box.node)) {
                    const double right = left + columns_for(child, zoom_);
                    const auto column = static_cast<size_t>(std::lround(left));
                    const size_t end = std::min<size_t>(std::lround(right), box.column + box.width);
                    if (end > column && right - left >= 0.5) {
                        below.push_back({child, left, column, end - column});
                    }
                    left = right;
                }
            }
            if (below.empty()) {
                return;
            }
            levels_.push_back(std::move(below));
        }
    }

    /// Selects a node. If it has no box, zooms to the outermost caller that gives it a wide one.
    void show(Node node) {
        const std::vector<Node> way = way_to(node);
        if (way.size() >= levels_.size() ||
            std::ranges::count(levels_[way.size()], node, &Box::node) == 0) {
            const double wide = static_cast<double>(context_.size.width) / 8;
            const auto caller = std::ranges::find_if(
                way, [&](Node above) { return columns_for(node, above) >= wide; });
            zoom_ = columns_for(node, CallTree::kRoot) >= wide ? CallTree::kRoot
                    : caller != way.end()                      ? *caller
                                                               : node;
            lay_out();
        }
        selected_ = node;
        page_.cursor.jump_to(way.size());
    }

    /// Down leads to the heaviest callee.
    bool move_up_or_down(int key) {
        size_t level = page_.cursor.row();
        if (!page_.cursor.move(key, levels_.size())) {
            return false;
        }
        for (; level > page_.cursor.row(); --level) {
            selected_ = tree_.parent(selected_);
        }
        for (; level < page_.cursor.row(); ++level) {
            const std::vector<Box>& below = levels_[level + 1];
            const auto child = std::ranges::find(
                below, selected_, [&](const Box& box) { return tree_.parent(box.node); });
            if (child == below.end()) {
                page_.cursor.jump_to(level);
                break;
            }
            selected_ = child->node;
        }
        return true;
    }

    Emphasis colour_of(Node node) {
        const analysis::FunctionId id = tree_.function(node);
        const analysis::Function& function = slice_->functions()[id];
        return node == selected_                                   ? Emphasis::selected
               : search_.is_active() && search_.finds(*slice_, id) ? Emphasis::found
               : function.kernel                                   ? Emphasis::kernel_box
               : function.inlined                                  ? Emphasis::inlined_box
               : slice_->mark_of(id) % 2 == 0                      ? Emphasis::program_box
                                                                   : Emphasis::other_program_box;
    }

    /// Bars show its width without colour too. The next box may give it the second one.
    ScreenLine drawn(const Box& box, bool is_followed) {
        constexpr size_t kLeastForName = 4;
        const std::string name =
            box.node == CallTree::kRoot
                ? "all"
                : analysis::short_name(slice_->functions().frame_name(tree_.function(box.node)));
        const size_t room = box.width - 1;
        ScreenLine line("│");
        line.add(room < kLeastForName ? "" : analysis::name_to_fit(name, room));
        if (!is_followed && line.room_in(box.width) > 0) {
            line.resize(box.width - 1).add("│");
        }
        return line.resize(box.width).emphasise(colour_of(box.node));
    }

    const CallTree& tree_;
    Search search_;
    Node zoom_;
    Node selected_ = CallTree::kRoot;  ///< It has a box, in the level that is the cursor's row.
    std::vector<Node> matches_;
    std::string found_;
    std::vector<std::vector<Box>> levels_;
};

}  // namespace

std::unique_ptr<View> make_flame_graph(const Context& context) {
    return std::make_unique<FlameView>(context);
}

}  // namespace dcprof::tui
