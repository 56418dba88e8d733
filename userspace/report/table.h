// SPDX-License-Identifier: GPL-2.0-or-later
// A table for a terminal: each column is as wide as it needs to be, and the last takes the rest.
#pragma once

#include "report/text_line.h"

namespace dcprof::report {

class Table {
public:
    struct Cell {
        std::string text;  ///< Untrusted.
        Colour colour = Colour::plain;
    };

    /// The last column of a row: a chain of functions, or else one name.
    struct Names {
        std::string guide;  ///< Stands before them.
        std::vector<std::string> names;
        std::string_view remark;  ///< Stands after them.
        Colour colour = Colour::plain;
        std::string_view link = " › ";  ///< Stands between them.
    };

    void add_column(std::string title, bool is_figure);
    void add_row(std::vector<Cell> cells, Names last) {
        rows_.push_back({std::move(cells), std::move(last)});
    }
    void write(std::string_view last_title, const Style& style, Output& out);

private:
    struct Column {
        std::string title;
        bool is_figure = false;
        size_t width = 0;
    };
    struct Row {
        std::vector<Cell> cells;
        Names last;
    };

    size_t choose_widths(size_t columns);

    std::vector<Column> columns_;
    std::vector<Row> rows_;
};

}  // namespace dcprof::report
