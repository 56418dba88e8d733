// SPDX-License-Identifier: GPL-2.0-or-later
// From UTF-8 to characters and their widths.
#include "tui/screen_line.h"

#include <algorithm>
#include <bit>
#include <cwchar>

#include "base/text.h"

namespace dcprof::tui {
namespace {

/// Takes the first character off valid UTF-8.
wchar_t take_character(std::string_view& text) {
    const auto lead = static_cast<uint8_t>(text[0]);
    const int ones = std::countl_one(lead);
    const size_t bytes = std::clamp<size_t>(ones, 1, text.size());
    wchar_t code = lead & (0x7f >> ones);
    for (const char next : text.substr(1, bytes - 1)) {
        code = code << 6 | (next & 0x3f);
    }
    text.remove_prefix(bytes);
    return code;
}

/// The character, or a stand-in from ASCII if the locale lacks it.
wchar_t in_locale(wchar_t character) {
    constexpr std::wstring_view kDrawn = L"│├└─…█›‹→";
    constexpr std::wstring_view kStandIns = L"||`-~#><>";
    const size_t known = kDrawn.find(character);
    return ::wcwidth(character) >= 0          ? character
           : known == std::wstring_view::npos ? L'?'
                                              : kStandIns[known];
}

}  // namespace

size_t columns_of(std::string_view text) {
    return ScreenLine(text).width();
}

std::vector<ScreenLine> wrapped(std::string_view text, size_t columns, Emphasis emphasis) {
    std::vector<ScreenLine> lines(1);
    for (const std::string_view word : split(text, ' ')) {
        if (lines.back().width() > 0 && lines.back().width() + columns_of(word) > columns) {
            lines.emplace_back("  ");
        }
        lines.back().add(word, emphasis).add(" ");
    }
    return lines;
}

ScreenLine& ScreenLine::add(std::string_view text, Emphasis emphasis) {
    const std::string shown = printable(text);
    for (std::string_view rest = shown; !rest.empty();) {
        cells_.push_back({in_locale(take_character(rest)), emphasis});
        width_ += ::wcwidth(cells_.back().character);
    }
    return *this;
}

ScreenLine& ScreenLine::add(const ScreenLine& more) {
    cells_.insert(cells_.end(), more.cells_.begin(), more.cells_.end());
    width_ += more.width_;
    return *this;
}

ScreenLine& ScreenLine::field(std::string_view text, size_t columns, Emphasis emphasis) {
    ScreenLine part(text);
    if (part.width() > columns && columns > 1) {
        part.resize(columns - 1).add("…");
    }
    return add(part.resize(columns).emphasise(emphasis));
}

ScreenLine& ScreenLine::resize(size_t columns) {
    for (; width_ > columns; cells_.pop_back()) {
        width_ -= ::wcwidth(cells_.back().character);
    }
    return add(std::string(columns - width_, ' '));
}

ScreenLine& ScreenLine::emphasise(Emphasis emphasis) {
    for (Cell& cell : cells_) {
        cell.emphasis = emphasis;
    }
    return *this;
}

}  // namespace dcprof::tui
