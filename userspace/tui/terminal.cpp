// SPDX-License-Identifier: GPL-2.0-or-later
// The only file that knows ncurses.
#include "tui/terminal.h"

#include <unistd.h>

#include <clocale>

#include "base/error.h"
#include "base/text.h"

#define NCURSES_NOMACROS
#include <curses.h>

namespace dcprof::tui {
namespace {

constexpr int kEscape = 27;
constexpr int kDelete = 127;
constexpr int kEscapeMilliseconds = 25;
constexpr short kWarmPair = 1;
constexpr short kHotPair = 2;

screen* open_screen() {
    if (::isatty(STDIN_FILENO) == 0 || ::isatty(STDOUT_FILENO) == 0) {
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
    switch (emphasis) {
    case Emphasis::heading:
        return A_BOLD;
    case Emphasis::selected:
        return A_REVERSE;
    case Emphasis::warm:
        return colour ? COLOR_PAIR(kWarmPair) : 0;
    case Emphasis::hot:
        return colour ? COLOR_PAIR(kHotPair) : 0;
    default:
        return 0;
    }
}

int key_of(int code) {
    switch (code) {
    case KEY_UP:
        return keys::kUp;
    case KEY_DOWN:
        return keys::kDown;
    case KEY_PPAGE:
        return keys::kPageUp;
    case KEY_NPAGE:
        return keys::kPageDown;
    case KEY_HOME:
        return keys::kHome;
    case KEY_END:
        return keys::kEnd;
    case KEY_ENTER:
    case KEY_RIGHT:
    case '\n':
    case '\r':
        return keys::kEnter;
    case KEY_LEFT:
    case kEscape:
        return keys::kBack;
    case KEY_BACKSPACE:
    case kDelete:
    case '\b':
        return keys::kErase;
    default:
        return code >= ' ' && code <= UINT8_MAX ? code : keys::kOther;
    }
}

}  // namespace

Terminal::Terminal() : screen_(open_screen()) {
    ::cbreak();
    ::noecho();
    ::curs_set(0);
    ::keypad(stdscr, true);
    ::nodelay(stdscr, true);
    ::set_escdelay(kEscapeMilliseconds);
    colour_ = environment("NO_COLOR").empty() && ::has_colors() && ::start_color() == OK &&
              ::use_default_colors() == OK;
    if (colour_) {
        ::init_pair(kWarmPair, COLOR_GREEN, -1);
        ::init_pair(kHotPair, COLOR_RED, -1);
    }
}

Terminal::~Terminal() {
    ::endwin();
    ::delscreen(screen_);
}

size_t Terminal::height() const {
    return static_cast<size_t>(std::max(LINES, 0));
}

void Terminal::show(const std::vector<ScreenLine>& lines) const {
    ::werase(stdscr);
    for (int row = 0; row < std::min<int>(LINES, static_cast<int>(lines.size())); ++row) {
        // A window of one line cuts the text, however wide its characters are.
        WINDOW* window = ::derwin(stdscr, 1, COLS, row, 0);
        const ScreenLine& line = lines[static_cast<size_t>(row)];
        ::wattrset(window, attributes(line.emphasis, colour_));
        ::waddstr(window, (printable(line.text) + std::string(COLS, ' ')).c_str());
        ::delwin(window);
    }
    ::wrefresh(stdscr);
}

std::optional<int> Terminal::next_key() const {
    const int code = ::wgetch(stdscr);
    return code == ERR ? std::nullopt : std::optional(key_of(code));
}

}  // namespace dcprof::tui
