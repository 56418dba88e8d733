// SPDX-License-Identifier: GPL-2.0-or-later
// A view that is a heading and rows, one of them selected.
#pragma once

#include <functional>

#include "tui/fields.h"
#include "tui/view.h"

namespace dcprof::tui {

class ListView : public View {
public:
    struct Row {
        uint64_t id = 0;                   ///< The same for the same thing in a later profile.
        std::function<ScreenLine()> draw;  ///< Only the rows on the screen are written out.
        analysis::FunctionId function = analysis::kNoFunction;
        /// Without it, Enter leads to the function's code.
        std::function<Page()> open;
    };

    using View::View;

    /// A row that leads nowhere.
    void add_line(ScreenLine line);
    /// Call it once the rows are there. `start` is selected unless the user has chosen another.
    void place_cursor(size_t start = 0) { page_.cursor.find_in(rows, start); }

    std::vector<ScreenLine> draw() override;
    bool press(int key) override;
    std::optional<FunctionName> function() const override;
    std::optional<Page> open() const override;
    std::string detail() const override;
    void pin() override;

    std::string heading;
    std::vector<Row> rows;

protected:
    /// Null if there are no rows.
    const Row* selected() const { return rows.empty() ? nullptr : &rows[page_.cursor.row()]; }
    virtual Slice& slice_of(const Row& /*row*/) const { return *slice_; }
};

}  // namespace dcprof::tui
