// SPDX-License-Identifier: GPL-2.0-or-later
// The pages that are prose: the keys, and how far to trust the profile.
#include <fmt/format.h>

#include "analysis/trust.h"
#include "tui/list_view.h"

namespace dcprof::tui {
namespace {

void add_paragraph(ListView& list, std::string_view text, size_t width, Emphasis emphasis) {
    for (ScreenLine& line : wrapped(text, width, emphasis)) {
        list.add_line(std::move(line));
    }
}

}  // namespace

std::unique_ptr<View> list_keys(const Context& context) {
    auto list = std::make_unique<ListView>(context, context.slice());
    list->title = "Keys";
    list->hints = "Esc back";
    const auto add = [&](const char* keys, const char* meaning) {
        list->add_line(ScreenLine(fmt::format("  {:<12}", keys), Emphasis::heading).add(meaning));
    };
    add("arrows", "move; so do h, j, k, l, Page Up, Page Down, Home and End");
    add("Enter  Esc", "open the row; go back");
    add("s  o", "functions; order them by self or by total");
    add("a", "the function's source and instructions");
    add("Tab  <  >", "there: go from one to the other; scroll sideways");
    add("m", "my line: where the program calls into this library or kernel");
    add("c", "its callers and callees");
    add("d  u", "the tree from the top down; from the bottom up");
    add("+  -  z", "in a tree: open all below; close; fold or unfold chains of calls");
    add("g", "the flame graph, in which Enter zooms");
    add("/", "search: filters a list or a tree, and marks code and flames");
    add("n  N", "the next or previous match, or else the next hottest line");
    add("f", "focus: keep only the samples whose stack holds the function");
    add("i  p  t", "choose an image, a process or a thread");
    if (context.settings.is_live) {
        add("space", "pause, or go on");
    } else {
        add("w  W", "choose a time from a list; type one, such as 1s-2.5s");
    }
    add("e  x", "the next event; all samples again");
    add("I", "show or hide inlined functions");
    if (context.profiles.is_comparison()) {
        add("b", "the profile before, or the one after");
    }
    add("!", "what was lost, cut or left without a name, and why");

    list->place_cursor();
    return list;
}

std::unique_ptr<View> list_trust(const Context& context) {
    constexpr size_t kMostImages = 100;
    auto list = std::make_unique<ListView>(context, context.slice());
    list->title = "How far to trust this";
    list->hints = "Esc back";
    const size_t width = context.size.width;
    for (size_t side = 0; side < context.profiles.side_count(); ++side) {
        if (context.profiles.is_comparison()) {
            list->add_line(ScreenLine(side == 0 ? "Before" : "After", Emphasis::heading));
        }
        analysis::Profile& profile = context.profiles.whole(side);
        for (const auto& line : describe(assess(profile, true), profile, kMostImages)) {
            add_paragraph(*list, line.text, width,
                          line.is_warning ? Emphasis::hot : Emphasis::none);
        }
    }
    for (const std::string& notice : context.notices) {
        add_paragraph(*list, notice, width, Emphasis::none);
    }
    list->place_cursor();
    return list;
}

}  // namespace dcprof::tui
