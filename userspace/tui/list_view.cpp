// SPDX-License-Identifier: GPL-2.0-or-later
// Scrolling through rows.
#include "tui/list_view.h"

namespace dcprof::tui {

void ListView::add_line(ScreenLine line) {
    rows.push_back({rows.size(), [line = std::move(line)] { return line; }});
}

std::vector<ScreenLine> ListView::draw() {
    std::vector<ScreenLine> lines;
    if (!heading.empty()) {
        lines.emplace_back(heading, Emphasis::heading);
    }
    const auto [first, end] = page_.cursor.scroll(context_.size.height - lines.size(), rows.size());
    for (size_t row = first; row < end; ++row) {
        lines.push_back(rows[row].draw());
        if (row == page_.cursor.row()) {
            lines.back().resize(context_.size.width).emphasise(Emphasis::selected);
        }
    }
    if (rows.empty()) {
        lines.emplace_back(page_.search.empty() ? "  There are no samples." : "  No row matches.");
    }
    return lines;
}

bool ListView::press(int key) {
    const bool moves = page_.cursor.move(key, rows.size());
    if (moves) {
        pin();
    }
    return moves;
}

void ListView::pin() {
    if (const Row* row = selected()) {
        page_.cursor.pinned = row->id;
    }
}

std::optional<FunctionName> ListView::function() const {
    const Row* row = selected();
    if (row == nullptr || row->function == analysis::kNoFunction) {
        return std::nullopt;
    }
    return slice_of(*row).name_of(row->function);
}

std::optional<Page> ListView::open() const {
    if (const Row* row = selected(); row != nullptr && row->open) {
        return row->open();
    }
    const std::optional<FunctionName> chosen = function();
    return chosen ? std::optional(page_.leading_to(Kind::code, chosen)) : std::nullopt;
}

std::string ListView::detail() const {
    const Row* row = selected();
    return row == nullptr || row->function == analysis::kNoFunction
               ? ""
               : describe_function(slice_of(*row), row->function, context_.size.width);
}

}  // namespace dcprof::tui
