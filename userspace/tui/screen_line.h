// SPDX-License-Identifier: GPL-2.0-or-later
// A line of the screen, measured in the terminal's columns.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace dcprof::tui {

enum class Emphasis : uint8_t {
    none,
    heading,
    faint,
    selected,
    related,  ///< To what is selected.
    found,
    warm,
    hot,
    // The boxes of a flame graph.
    program_box,
    other_program_box,
    inlined_box,
    kernel_box,
};

struct Size {
    size_t width = 80;
    size_t height = 24;

    bool operator==(const Size&) const = default;
};

/// Takes untrusted text, and holds only characters that the terminal can show.
class ScreenLine {
public:
    struct Cell {
        wchar_t character = L' ';
        Emphasis emphasis = Emphasis::none;
    };

    ScreenLine() = default;
    explicit ScreenLine(std::string_view text, Emphasis emphasis = Emphasis::none) {
        add(text, emphasis);
    }

    ScreenLine& add(std::string_view text, Emphasis emphasis = Emphasis::none);
    ScreenLine& add(const ScreenLine& more);
    /// In exactly so many columns.
    ScreenLine& field(std::string_view text, size_t columns, Emphasis emphasis = Emphasis::none);
    /// Cuts it, or fills it with spaces.
    ScreenLine& resize(size_t columns);
    ScreenLine& emphasise(Emphasis emphasis);

    size_t width() const { return width_; }
    /// The columns that are left of so many.
    size_t room_in(size_t columns) const { return columns > width_ ? columns - width_ : 0; }
    const std::vector<Cell>& cells() const { return cells_; }

private:
    std::vector<Cell> cells_;
    size_t width_ = 0;
};

size_t columns_of(std::string_view text);
/// Breaks it at spaces, and indents all lines but the first.
std::vector<ScreenLine> wrapped(std::string_view text, size_t columns, Emphasis emphasis);

}  // namespace dcprof::tui
