// SPDX-License-Identifier: GPL-2.0-or-later
// Shares a terminal's width among the columns, and fits names into them.
#include "report/table.h"

#include "analysis/short_name.h"
#include "base/text.h"

namespace dcprof::report {
namespace {

constexpr size_t kGap = 2;
constexpr size_t kLeastForLast = 24;
constexpr size_t kWidthOfPipe = 1000;

/// A long chain keeps its ends, and at least its last name.
std::string chain_to_fit(const std::vector<std::string>& chain, std::string_view link,
                         size_t room) {
    if (chain.size() < 2) {
        return chain.empty() ? "" : analysis::name_to_fit(chain.front(), room);
    }
    std::vector<std::string> names;
    names.reserve(chain.size());
    for (const std::string& name : chain) {
        names.push_back(printable(analysis::short_name(name)));
    }
    const auto leaving_out = [&](size_t count) {
        return fmt::format("{0}{3}({1} more){3}{2}", names.front(), count, names.back(), link);
    };
    for (const std::string& text : {join(names, link), leaving_out(names.size() - 2)}) {
        if (width_of(text) <= room) {
            return text;
        }
    }
    const std::string start = fmt::format("({} more){}", names.size() - 1, link);
    return start + analysis::name_to_fit(names.back(), room - std::min(room, width_of(start)));
}

/// Deep in a tree, the outer guides make way for the names.
std::string guide_to_fit(std::string guide, size_t room) {
    if (width_of(guide) <= room) {
        return guide;
    }
    size_t start = 0;
    while (width_of(guide.substr(start)) >= room || (guide[start] & 0xc0) == 0x80) {
        start++;
    }
    return "…" + guide.substr(start);
}

}  // namespace

void Table::add_column(std::string title, bool is_figure) {
    const size_t width = width_of(printable(title));
    columns_.push_back({std::move(title), is_figure, width});
}

/// Returns what is left for the last.
size_t Table::choose_widths(size_t columns) {
    // What only a few light rows need is not worth the room.
    constexpr size_t kRowsThatCount = 50;
    constexpr size_t kLeastForName = 12;
    size_t used = 0;
    for (size_t index = 0; index < columns_.size(); ++index) {
        Column& column = columns_[index];
        for (const Row& row : std::span(rows_).first(
                 column.is_figure ? rows_.size() : std::min(rows_.size(), kRowsThatCount))) {
            column.width = std::max(column.width,
                                    index < row.cells.size() ? width_of(row.cells[index].text) : 0);
        }
        used += column.width + kGap;
    }
    while (used > columns / 2 && !columns_.empty()) {
        Column& widest = *std::ranges::max_element(
            columns_, {}, [](const Column& column) { return column.is_figure ? 0 : column.width; });
        if (widest.is_figure ||
            widest.width <= (used + kLeastForLast > columns ? kLeastForName : kNameWidth)) {
            break;
        }
        widest.width--;
        used--;
    }
    return std::max(columns, used + kLeastForLast) - used;
}

void Table::write(std::string_view last_title, const Style& style, Output& out) {
    const size_t rest = choose_widths(style.columns != 0 ? style.columns : kWidthOfPipe);
    TextLine line(style);
    const auto add = [&](const Column& column, std::string_view text, Colour colour) {
        const std::string shown = analysis::name_to_fit(text, column.width);
        const size_t spare = column.width - width_of(shown);
        line.indent(column.is_figure ? spare : 0).field(shown, 0, colour);
        line.indent((column.is_figure ? 0 : spare) + kGap - 1);
    };
    if (style.header) {
        for (const Column& column : columns_) {
            add(column, column.title, Colour::bold);
        }
        line.name(last_title, 0, Colour::bold).end(out);
    }
    for (const auto& [cells, last] : rows_) {
        for (size_t index = 0; index < cells.size(); ++index) {
            add(columns_[index], cells[index].text, cells[index].colour);
        }
        const std::string guide = guide_to_fit(last.guide, rest / 2);
        const size_t room = rest - std::min(rest - 1, width_of(guide) + last.remark.size());
        if (!last.names.empty()) {
            line.field(guide + chain_to_fit(last.names, last.link, room) + std::string(last.remark),
                       0, last.colour);
        }
        line.end(out);
    }
}

}  // namespace dcprof::report
