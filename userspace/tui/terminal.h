// SPDX-License-Identifier: GPL-2.0-or-later
// The terminal, while a browser has it.
#pragma once

#include <optional>
#include <vector>

#include "tui/keys.h"
#include "tui/screen_line.h"

struct screen;

namespace dcprof::tui {

/// Whether both standard input and standard output are one.
bool has_terminal();

/// Puts the terminal back as it was when it goes.
class Terminal {
public:
    Terminal();
    Terminal(const Terminal&) = delete;
    Terminal& operator=(const Terminal&) = delete;
    ~Terminal();

    Size size() const;
    /// Lines are cut at the edge.
    void show(const std::vector<ScreenLine>& lines) const;
    /// In place of the last line, until the next show().
    void show_last_line(const ScreenLine& line) const;
    /// Does not wait. A change of size counts as a key.
    std::optional<int> next_key() const;
    /// Nothing if the terminal has gone.
    std::optional<int> wait_for_key() const;

private:
    void draw(int row, ScreenLine line) const;

    screen* screen_;
    bool colour_ = false;
};

}  // namespace dcprof::tui
