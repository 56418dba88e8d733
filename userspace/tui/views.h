// SPDX-License-Identifier: GPL-2.0-or-later
// What a live view can list. Each list is made anew from the latest profile, so things are told
// apart by name, not by id.
#pragma once

#include "analysis/profile.h"

namespace dcprof::tui {

enum class View : uint8_t { symbols, images, processes, calls, code };

struct Subject {
    std::string image;  ///< Its path.
    std::string function;
    std::optional<uint32_t> pid;

    bool operator==(const Subject&) const = default;
};

struct Item {
    std::string text;
    double percent = 0;
    Subject subject;  ///< What it leads to; empty for a caption or an instruction.
};

struct ItemList {
    std::string heading;
    std::vector<Item> items;
};

/// `subject` narrows symbols to an image or a process, and is the function of calls and code.
ItemList make_list(analysis::Profile& profile, EventId event, View view, const Subject& subject);

}  // namespace dcprof::tui
