// SPDX-License-Identifier: GPL-2.0-or-later
// A key is the byte that was typed, or one of these.
#pragma once

namespace dcprof::tui::keys {

enum : int {
    kUp = 256,
    kDown,
    kLeft,
    kRight,
    kPageUp,
    kPageDown,
    kHome,
    kEnd,
    kEnter,
    kBack,
    kErase,
    kTab,
    kOther,
};

}  // namespace dcprof::tui::keys
