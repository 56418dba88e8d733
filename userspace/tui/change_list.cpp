// SPDX-License-Identifier: GPL-2.0-or-later
// The functions of a comparison: their self as `diff` has it, or their totals.
#include <fmt/format.h>

#include <cmath>
#include <set>

#include "analysis/short_name.h"
#include "report/comparison.h"
#include "tui/list_view.h"

namespace dcprof::tui {
namespace {

using analysis::Change;

class ChangeList final : public ListView {
public:
    explicit ChangeList(const Context& context)
        : ListView(context, context.slice()),
          sides_{context.profiles.slice(0, page_.scope), context.profiles.slice(1, page_.scope)},
          shares_(context.profiles.how().shares),
          by_total_(context.settings.by_total),
          image_width_(context.size.width >= kWideScreen ? context.size.width / 7 : 0) {
        title = by_total_ ? "Changes of total" : "Changes of self";
        hints = "Enter code  c callers  o self/total  b before/after  / search";
        if (sides_[0]->total().empty() || sides_[1]->total().empty()) {
            add_line(ScreenLine(fmt::format("  The {} profile has no such samples.",
                                            sides_[0]->total().empty() ? "earlier" : "later")));
            place_cursor();
            return;
        }
        difference_ = compare(sides_[0]->profile(), sides_[0]->column(), sides_[1]->profile(),
                              sides_[1]->column(), context.profiles.how());
        if (by_total_) {
            difference_.changes = changes_of_totals();
        }
        headline = describe_whole();
        heading =
            fmt::format("{:>9}{:>7}{:>9}{:>7}{:>8} {:<8}{:<{}}function", "before", "%", "after",
                        "%", shares_ ? "change" : "ratio", by_total_ ? "" : "verdict",
                        image_width_ > 0 ? "image" : "", image_width_);
        add_rows();
        place_cursor();
    }

private:
    size_t side_of(const Change& change) const {
        return change.profile == &sides_[1]->profile() ? 1 : 0;
    }

    Slice& slice_of(const Row& row) const override {
        return *sides_[side_of(*shown_[&row - rows.data()])];
    }

    void add_rows() {
        std::array searches = {Search(page_.search), Search(page_.search)};
        for (const Change& change : difference_.changes) {
            const size_t side = side_of(change);
            const analysis::FunctionId id = change.row.place.function;
            const auto open = [this, side, id] {
                Page next = page_.leading_to(Kind::code, sides_[side]->name_of(id));
                next.side = std::min(side, page_.side);
                return next;
            };
            if (searches[side].finds(*sides_[side], id)) {
                rows.push_back({sides_[side]->mark_of(id),
                                [this, &change] { return line_of(change); }, id, open});
                shown_.push_back(&change);
            }
        }
    }

    /// Functions match by name, and by image where both sides have one of that name.
    std::vector<Change> changes_of_totals() const {
        const bool inlined = context_.settings.inline_in_list;
        std::array<std::set<std::string_view>, 2> images;
        for (const size_t side : {0, 1}) {
            const analysis::Functions& functions = sides_[side]->functions();
            for (const analysis::TreeRow& cost : sides_[side]->costs(inlined)) {
                images[side].insert(functions.image_name(functions[cost.function].image));
            }
        }
        std::map<std::pair<std::string_view, std::string>, Change> by_name;
        for (const size_t side : {1, 0}) {
            Slice& slice = *sides_[side];
            const analysis::Measured& whole = side == 0 ? difference_.before : difference_.after;
            for (const analysis::TreeRow& cost : slice.costs(inlined)) {
                const analysis::Function& function = slice.functions()[cost.function];
                const std::string_view image = slice.functions().image_name(function.image);
                Change& change = by_name[{images[1 - side].contains(image) ? image : "",
                                          analysis::without_clone_suffix(function.name)}];
                // A part such as "f.cold" runs below its function, so totals must not be added.
                analysis::Measured& part = side == 0 ? change.before : change.after;
                if (cost.total > part) {
                    part = {cost.total, whole.amount * percent(cost.total, whole) / 100};
                    if (side == 1 || change.after.empty()) {
                        change.profile = &slice.profile();
                        change.row = row_of_function(slice.profile(), cost.function);
                    }
                }
            }
        }
        std::vector<Change> changes;
        changes.reserve(by_name.size());
        for (auto& entry : by_name) {
            changes.push_back(std::move(entry.second));
        }
        std::ranges::stable_sort(changes, std::greater{}, [&](const Change& change) {
            return std::abs(shares_ ? difference_.shift(change) : change.growth());
        });
        return changes;
    }

    std::string amount(const analysis::Measured& part) const {
        constexpr double kMostInFull = 1e8;
        return slice_->is_timed() ? amount_of(*slice_, {static_cast<uint64_t>(part.amount)})
               : part.amount < kMostInFull ? fmt::format("{:.0f}", part.amount)
                                           : fmt::format("{:.2e}", part.amount);
    }

    std::string describe_whole() const {
        const std::string verdict = difference_.modes_differ && !shares_
                                        ? "only one side counts both user code and the kernel"
                                        : report::verdict_on(difference_, shares_);
        return fmt::format("{} before, {} after ({:+.1f}%); {}", amount(difference_.before),
                           amount(difference_.after), difference_.percent_change(), verdict);
    }

    ScreenLine line_of(const Change& change) const {
        const Slice& slice = *sides_[side_of(change)];
        const std::string ratio = shares_ ? fmt::format("{:+.2f}", difference_.shift(change))
                                          : report::format_ratio(change);
        const std::string_view verdict = by_total_ ? "" : report::verdict_on(change);
        ScreenLine line(fmt::format("{:>9}{:7.2f}{:>9}{:7.2f}", amount(change.before),
                                    percent(change.before, difference_.before),
                                    amount(change.after),
                                    percent(change.after, difference_.after)));
        line.add(fmt::format("{:>8} {:<8}", ratio, verdict), !change.significant ? Emphasis::none
                                                             : change.sigma > 0  ? Emphasis::hot
                                                                                 : Emphasis::warm);
        if (image_width_ > 0) {
            line.field(slice.functions().image_name(change.row.image), image_width_ - 1).add(" ");
        }
        // A change may stand for several functions: the parts of one, or stripped code.
        const size_t room = line.room_in(context_.size.width);
        return line.add(by_total_ ? function_label(slice, change.row.place.function, room)
                                  : analysis::name_to_fit(change.symbol, room));
    }

    std::array<std::shared_ptr<Slice>, 2> sides_;
    bool shares_;
    bool by_total_;
    size_t image_width_;
    analysis::Difference difference_;
    std::vector<const Change*> shown_;  ///< By row.
};

}  // namespace

std::unique_ptr<View> list_changes(const Context& context) {
    return std::make_unique<ChangeList>(context);
}

}  // namespace dcprof::tui
