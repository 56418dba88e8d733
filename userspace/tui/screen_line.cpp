// SPDX-License-Identifier: GPL-2.0-or-later
// Measuring and cutting UTF-8.
#include "tui/screen_line.h"

#include <algorithm>
#include <bit>
#include <cwchar>

#include "base/text.h"

namespace dcprof::tui {
namespace {

struct Character {
    wchar_t code = 0;
    size_t bytes = 1;

    /// The first one of valid UTF-8.
    explicit Character(std::string_view text) {
        const auto lead = static_cast<uint8_t>(text[0]);
        const int ones = std::countl_one(lead);
        code = lead & (0x7f >> ones);
        bytes = std::clamp<size_t>(ones, 1, text.size());
        for (const char next : text.substr(1, bytes - 1)) {
            code = code << 6 | (next & 0x3f);
        }
    }

    bool is_in_locale() const { return bytes == 1 || ::wcwidth(code) >= 0; }
    size_t columns() const { return bytes > 1 && is_in_locale() ? ::wcwidth(code) : 1; }
};

/// The longest start of printable text that has at most so many columns.
std::string_view start_of(std::string_view text, size_t columns) {
    size_t end = 0;
    while (end < text.size()) {
        const Character next(text.substr(end));
        if (next.columns() > columns) {
            break;
        }
        columns -= next.columns();
        end += next.bytes;
    }
    return text.substr(0, end);
}

size_t columns_of_printable(std::string_view text) {
    size_t columns = 0;
    while (!text.empty()) {
        const Character next(text);
        columns += next.columns();
        text.remove_prefix(next.bytes);
    }
    return columns;
}

}  // namespace

size_t columns_of(std::string_view text) {
    return columns_of_printable(printable(text));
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

std::string in_locale(std::string_view text) {
    constexpr std::wstring_view kDrawn = L"│├└─…█›‹→";
    constexpr std::string_view kStandIns = "||`-~#><>";
    std::string shown;
    while (!text.empty()) {
        const Character next(text);
        if (next.is_in_locale()) {
            shown += text.substr(0, next.bytes);
        } else {
            const size_t known = kDrawn.find(next.code);
            shown += known == std::wstring_view::npos ? '?' : kStandIns[known];
        }
        text.remove_prefix(next.bytes);
    }
    return shown;
}

ScreenLine& ScreenLine::add(std::string_view text, Emphasis emphasis) {
    spans_.push_back({printable(text), emphasis});
    width_ += columns_of_printable(spans_.back().text);
    return *this;
}

ScreenLine& ScreenLine::add(const ScreenLine& more) {
    spans_.insert(spans_.end(), more.spans_.begin(), more.spans_.end());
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
    while (width_ > columns) {
        std::string& last = spans_.back().text;
        width_ -= columns_of_printable(last);
        if (width_ >= columns) {
            spans_.pop_back();
        } else {
            last.resize(start_of(last, columns - width_).size());
            width_ += columns_of_printable(last);
        }
    }
    return add(std::string(columns - width_, ' '));
}

ScreenLine& ScreenLine::emphasise(Emphasis emphasis) {
    for (Span& span : spans_) {
        span.emphasis = emphasis;
    }
    return *this;
}

}  // namespace dcprof::tui
