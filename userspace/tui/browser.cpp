// SPDX-License-Identifier: GPL-2.0-or-later
// Keys in, lines out.
#include "tui/browser.h"

#include <fmt/format.h>

#include "base/text.h"

namespace dcprof::tui {
namespace {

constexpr double kWarmPercent = 0.5;
constexpr double kHotPercent = 5;
constexpr size_t kLinesAroundList = 4;
constexpr const char* kKeys =
    "s/i/p view  c callers  a annotate  / filter  e event  space pause  q quit";

}  // namespace

void Browser::set_profile(std::unique_ptr<analysis::Profile> profile, std::string status) {
    profile_ = std::move(profile);
    status_ = std::move(status);
    Page& page = pages_.back();
    const Subject selected =
        page.selected < list_.items.size() ? list_.items[page.selected].subject : Subject{};
    refresh();
    const auto same = std::ranges::find(list_.items, selected, &Item::subject);
    if (page.moved && selected != Subject{} && same != list_.items.end()) {
        page.selected = static_cast<size_t>(same - list_.items.begin());
    }
}

void Browser::refresh() {
    const Page& page = pages_.back();
    event_ %= profile_->catalog().events().size();
    list_ = make_list(*profile_, static_cast<EventId>(event_), page.view, page.subject);
    if (const std::string wanted = lower_case(page.filter); !wanted.empty()) {
        const size_t figures = list_.heading.find("samples") + std::string_view("samples").size();
        std::erase_if(list_.items, [&](const Item& item) {
            return lower_case(item.text).find(wanted, figures) == std::string::npos;
        });
    }
}

void Browser::move_by(ptrdiff_t items) {
    Page& page = pages_.back();
    page.selected = std::clamp<ptrdiff_t>(static_cast<ptrdiff_t>(page.selected) + items, 0,
                                          std::max<ptrdiff_t>(std::ssize(list_.items) - 1, 0));
    page.moved = page.moved || items != 0;
}

void Browser::open(View view) {
    move_by(0);
    Subject subject = pages_.back().subject;
    if (!list_.items.empty() && list_.items[pages_.back().selected].subject != Subject{}) {
        subject = list_.items[pages_.back().selected].subject;
    }
    if (view != View::symbols && subject.function.empty()) {
        return;
    }
    pages_.push_back({view, std::move(subject)});
    refresh();
    if (view == View::code) {
        move_by(std::ranges::max_element(list_.items, {}, &Item::percent) - list_.items.begin());
    }
}

void Browser::go_back() {
    if (!pages_.back().filter.empty()) {
        pages_.back().filter.clear();
    } else if (pages_.size() > 1) {
        pages_.pop_back();
    }
    refresh();
}

void Browser::edit_filter(int key) {
    std::string& filter = pages_.back().filter;
    if (key <= UINT8_MAX) {
        filter += static_cast<char>(key);
    } else if (key == keys::kErase && !filter.empty()) {
        filter.pop_back();
    } else if (key == keys::kBack) {
        filter.clear();
    }
    typing_ = key != keys::kBack && key != keys::kEnter;
    refresh();
}

void Browser::obey(int key) {
    const View view = pages_.back().view;
    switch (key) {
    case 's':
        pages_ = {{View::symbols}};
        return refresh();
    case 'i':
        pages_ = {{View::images}};
        return refresh();
    case 'p':
        pages_ = {{View::processes}};
        return refresh();
    case 'e':
        ++event_;
        return refresh();
    case 'c':
        return open(View::calls);
    case 'a':
        return open(View::code);
    case keys::kEnter:
        return open(view == View::images || view == View::processes ? View::symbols : View::calls);
    case keys::kBack:
        return go_back();
    case 'j':
    case keys::kDown:
        return move_by(1);
    case 'k':
    case keys::kUp:
        return move_by(-1);
    case keys::kPageUp:
        return move_by(-static_cast<ptrdiff_t>(room_));
    case keys::kPageDown:
        return move_by(static_cast<ptrdiff_t>(room_));
    case keys::kHome:
        return move_by(-std::ssize(list_.items));
    case keys::kEnd:
        return move_by(std::ssize(list_.items));
    case '/':
        typing_ = true;
        break;
    case ' ':
        paused_ = !paused_;
        break;
    default:
        break;
    }
}

bool Browser::press(int key) {
    if (typing_) {
        edit_filter(key);
        return true;
    }
    obey(key);
    return key != 'q';
}

std::vector<ScreenLine> Browser::draw(size_t height, const std::string& notice) {
    room_ = std::max(height, kLinesAroundList + 1) - kLinesAroundList;
    move_by(0);
    Page& page = pages_.back();
    page.first_shown = std::clamp(
        page.first_shown, page.selected + 1 - std::min(page.selected + 1, room_), page.selected);

    const auto event = static_cast<EventId>(event_);
    std::vector<ScreenLine> lines = {
        {fmt::format("{}: {} samples {}{}", profile_->catalog()[event].name,
                     profile_->total(event).samples, status_, paused_ ? "; paused" : "")},
        {list_.heading, Emphasis::heading}};
    for (size_t i = page.first_shown; i < std::min(list_.items.size(), page.first_shown + room_);
         ++i) {
        const Item& item = list_.items[i];
        lines.push_back({item.text, i == page.selected             ? Emphasis::selected
                                    : item.percent >= kHotPercent  ? Emphasis::hot
                                    : item.percent >= kWarmPercent ? Emphasis::warm
                                                                   : Emphasis::none});
    }
    lines.resize(room_ + 2);
    lines.push_back({typing_ || !page.filter.empty()
                         ? "filter: " + page.filter + (typing_ ? "_" : "")
                         : notice});
    lines.push_back(
        {std::string(pages_.size() > 1 ? "Esc back  " : "") + kKeys, Emphasis::heading});
    return lines;
}

}  // namespace dcprof::tui
