// SPDX-License-Identifier: GPL-2.0-or-later
// The only file that knows ncurses.
#include "tui/terminal.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <clocale>

#include "base/error.h"
#include "base/text.h"

#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <curses.h>

namespace dcprof::tui {
namespace {

constexpr int kEscape = 27;
constexpr int kDelete = 127;
constexpr int kEscapeMilliseconds = 25;
constexpr short kUsualColour = -1;

struct Look {
    Emphasis emphasis;
    attr_t plain;     ///< Without colour.
    attr_t coloured;  ///< Beside its colours.
    short text = kUsualColour;
    short ground = kUsualColour;
    short ground_of_256 = kUsualColour;
};

// clang-format off
constexpr auto kLooks = std::to_array<Look>({
    {Emphasis::heading,           A_BOLD,               A_BOLD},
    {Emphasis::faint,             A_DIM,                A_DIM},
    {Emphasis::selected,          A_REVERSE,            A_REVERSE},
    {Emphasis::related,           A_BOLD,               A_BOLD,   COLOR_CYAN},
    {Emphasis::found,             A_BOLD | A_UNDERLINE, A_BOLD,   COLOR_WHITE, COLOR_MAGENTA, 127},
    {Emphasis::warm,              A_NORMAL,             A_NORMAL, COLOR_GREEN},
    {Emphasis::hot,               A_NORMAL,             A_NORMAL, COLOR_RED},
    {Emphasis::program_box,       A_NORMAL,             A_NORMAL, COLOR_BLACK, COLOR_YELLOW, 222},
    {Emphasis::other_program_box, A_NORMAL,             A_NORMAL, COLOR_BLACK, COLOR_YELLOW, 215},
    {Emphasis::inlined_box,       A_NORMAL,             A_NORMAL, COLOR_BLACK, COLOR_GREEN, 151},
    {Emphasis::kernel_box,        A_NORMAL,             A_NORMAL, COLOR_BLACK, COLOR_CYAN, 117},
});
// clang-format on

screen* open_screen() {
    if (!has_terminal()) {
        fail("a live view needs a terminal; for a script, use dcprof record and dcprof report");
    }
    std::setlocale(LC_CTYPE, "");
    screen* opened = ::newterm(nullptr, stdout, stdin);
    if (opened == nullptr) {
        fail("the terminal type '{}' is not known here; try TERM=xterm", environment("TERM"));
    }
    return opened;
}

int attributes(Emphasis emphasis, bool colour) {
    const auto* look = std::ranges::find(kLooks, emphasis, &Look::emphasis);
    if (look == kLooks.end()) {
        return A_NORMAL;
    }
    return static_cast<int>(colour ? look->coloured | COLOR_PAIR(static_cast<int>(emphasis))
                                   : look->plain);
}

int key_of(int code) {
    switch (code) {
    case KEY_UP:
        return keys::kUp;
    case KEY_DOWN:
        return keys::kDown;
    case KEY_LEFT:
        return keys::kLeft;
    case KEY_RIGHT:
        return keys::kRight;
    case KEY_PPAGE:
        return keys::kPageUp;
    case KEY_NPAGE:
        return keys::kPageDown;
    case KEY_HOME:
        return keys::kHome;
    case KEY_END:
        return keys::kEnd;
    case KEY_ENTER:
    case '\n':
    case '\r':
        return keys::kEnter;
    case kEscape:
        return keys::kBack;
    case KEY_BACKSPACE:
    case kDelete:
    case '\b':
        return keys::kErase;
    case '\t':
        return keys::kTab;
    default:
        return code >= ' ' && code <= UINT8_MAX ? code : keys::kOther;
    }
}

}  // namespace

bool has_terminal() {
    return ::isatty(STDIN_FILENO) != 0 && ::isatty(STDOUT_FILENO) != 0;
}

Terminal::Terminal() : screen_(open_screen()) {
    constexpr int kManyColours = 256;
    ::cbreak();
    ::noecho();
    ::curs_set(0);
    ::keypad(stdscr, true);
    ::nodelay(stdscr, true);
    ::set_escdelay(kEscapeMilliseconds);
    colour_ = environment("NO_COLOR").empty() && ::has_colors() && ::start_color() == OK &&
              ::use_default_colors() == OK;
    if (colour_) {
        for (const Look& look : kLooks) {
            ::init_pair(static_cast<short>(look.emphasis), look.text,
                        COLORS == kManyColours ? look.ground_of_256 : look.ground);
        }
    }
}

Terminal::~Terminal() {
    ::endwin();
    ::delscreen(screen_);
}

Size Terminal::size() const {
    return {static_cast<size_t>(std::max(COLS, 1)), static_cast<size_t>(std::max(LINES, 1))};
}

void Terminal::draw(int row, ScreenLine line) const {
    ::wmove(stdscr, row, 0);
    for (const ScreenLine::Cell& cell : line.resize(size().width).cells()) {
        ::wattrset(stdscr, attributes(cell.emphasis, colour_));
        ::waddnwstr(stdscr, &cell.character, 1);
    }
}

void Terminal::show(const std::vector<ScreenLine>& lines) const {
    ::werase(stdscr);
    for (int row = 0; row < std::min<int>(LINES, static_cast<int>(lines.size())); ++row) {
        draw(row, lines[static_cast<size_t>(row)]);
    }
    ::wrefresh(stdscr);
}

void Terminal::show_last_line(const ScreenLine& line) const {
    draw(LINES - 1, line);
    ::wrefresh(stdscr);
}

std::optional<int> Terminal::next_key() const {
    const int code = ::wgetch(stdscr);
    return code == ERR ? std::nullopt : std::optional(key_of(code));
}

std::optional<int> Terminal::wait_for_key() const {
    // The signal of a resize may come just before the wait, and then would not end it.
    constexpr int kLongestWaitMilliseconds = 250;
    for (;;) {
        if (const std::optional<int> key = next_key()) {
            return key;
        }
        pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
        if (::poll(&input, 1, kLongestWaitMilliseconds) > 0 && input.revents != POLLIN) {
            return std::nullopt;
        }
    }
}

}  // namespace dcprof::tui
