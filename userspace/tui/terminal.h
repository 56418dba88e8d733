// SPDX-License-Identifier: GPL-2.0-or-later
// The terminal, while a live view has it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

struct screen;

namespace dcprof::tui {

enum class Emphasis : uint8_t { none, heading, selected, warm, hot };

/// Its text may hold untrusted names.
struct ScreenLine {
    std::string text;
    Emphasis emphasis = Emphasis::none;
};

/// A key is the byte that was typed, or one of these.
namespace keys {
enum : int { kUp = 256, kDown, kPageUp, kPageDown, kHome, kEnd, kEnter, kBack, kErase, kOther };
}

/// Puts the terminal back as it was when it goes.
class Terminal {
public:
    Terminal();
    Terminal(const Terminal&) = delete;
    Terminal& operator=(const Terminal&) = delete;
    ~Terminal();

    size_t height() const;
    /// Lines are cut at the edge.
    void show(const std::vector<ScreenLine>& lines) const;
    /// Does not wait. A change of size counts as a key.
    std::optional<int> next_key() const;

private:
    screen* screen_;
    bool colour_ = false;
};

}  // namespace dcprof::tui
