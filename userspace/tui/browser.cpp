// SPDX-License-Identifier: GPL-2.0-or-later
// Going from page to page, and the lines around the view.
#include "tui/browser.h"

#include <fmt/format.h>

#include "analysis/function_costs.h"
#include "analysis/short_name.h"
#include "analysis/specification.h"
#include "base/error.h"
#include "base/text.h"
#include "tui/fields.h"

namespace dcprof::tui {
namespace {

constexpr size_t kLinesAroundView = 4;
constexpr const char* kNothingSelected = "first select a function; s lists them";

/// vi's keys.
int as_arrow(int key) {
    constexpr std::array<int, 4> kArrows = {keys::kLeft, keys::kDown, keys::kUp, keys::kRight};
    const size_t at = key <= UINT8_MAX ? std::string_view("hjkl").find(static_cast<char>(key))
                                       : std::string_view::npos;
    return at == std::string_view::npos ? key : kArrows[at];
}

/// The key that leads to a kind of page, and what lays that out.
struct PageType {
    int key;
    Kind kind;
    std::unique_ptr<View> (*make_view)(const Context& context);
};

constexpr auto kPageTypes = std::to_array<PageType>({
    {'s', Kind::functions, list_functions},
    {'i', Kind::images, list_owners},
    {'p', Kind::processes, list_owners},
    {'t', Kind::threads, list_owners},
    {'w', Kind::times, list_times},
    {'c', Kind::calls, list_calls},
    {'d', Kind::top_down, make_tree},
    {'u', Kind::bottom_up, make_tree},
    {'g', Kind::flame_graph, make_flame_graph},
    {'a', Kind::code, make_code_view},
    {'!', Kind::trust, list_trust},
    {'?', Kind::keys, list_keys},
});

void erase_last_character(std::string& text) {
    while (!text.empty() && (text.back() & 0xc0) == 0x80) {
        text.pop_back();
    }
    if (!text.empty()) {
        text.pop_back();
    }
}

}  // namespace

void Browser::show(Profiles profiles, std::string status) {
    view_.reset();
    profiles_ = std::move(profiles);
    status_ = std::move(status);
}

void Browser::notice(std::string_view text) {
    constexpr size_t kMostNotices = 100;
    if (!text.empty() && std::ranges::find(notices_, text) == notices_.end()) {
        message_ = text;
        if (notices_.size() < kMostNotices) {
            notices_.emplace_back(text);
        }
    }
}

View& Browser::view() {
    const Size room{size_.width, std::max(size_.height, kLinesAroundView + 2) - kLinesAroundView};
    while (!view_) {
        on_work();
        try {
            const auto* type = std::ranges::find(kPageTypes, pages_.back().kind, &PageType::kind);
            view_ = type->make_view({*profiles_, settings_, pages_.back(), room, notices_});
        } catch (const Error& error) {
            // Such as a range of time without samples.
            if (pages_.size() == 1) {
                throw;
            }
            message_ = error.what();
            pages_.pop_back();
        }
    }
    return *view_;
}

Page& Browser::change_page() {
    view_.reset();
    return pages_.back();
}

void Browser::go_to(Page page) {
    constexpr size_t kMostPages = 200;
    view().pin();
    view_.reset();
    if (const Page& from = pages_.back(); page.kind == Kind::code) {
        page.starts_at_self = from.kind == Kind::functions && !settings_.by_total;
        page.callee = from.kind == Kind::calls ? from.subject : std::nullopt;
    }
    if (pages_.size() == kMostPages) {
        pages_.erase(pages_.begin() + 1);
    }
    pages_.push_back(std::move(page));
}

void Browser::go_to(Kind kind) {
    const Page& page = pages_.back();
    std::optional<FunctionName> function = view().function();
    function = function ? function : page.subject;
    if (kind == Kind::calls || kind == Kind::code) {
        if (!function) {
            message_ = kNothingSelected;
        } else if (kind != page.kind || function != page.subject) {
            go_to(page.leading_to(kind, function));
        }
    } else if (kind != page.kind) {
        // One who has chosen no function wants to see the whole.
        const bool is_chosen = page.subject || page.cursor.row() > 0 || !page.search.empty();
        const bool starts_there =
            kind == Kind::top_down || kind == Kind::bottom_up || kind == Kind::flame_graph;
        go_to(page.leading_to(kind, is_chosen && starts_there ? function : std::nullopt));
    } else if (kind == Kind::keys || kind == Kind::trust) {
        go_back();
    }
}

void Browser::go_to_own_line() {
    const std::optional<FunctionName> function = view().function();
    if (!function) {
        message_ = kNothingSelected;
        return;
    }
    on_work();
    Slice& slice = view().slice();
    const analysis::Place place =
        heaviest_own_line(slice.profile(), slice.column(), slice.find(*function));
    if (place.function == analysis::kNoFunction) {
        message_ = "the function has no samples here";
        return;
    }
    Page next = pages_.back().leading_to(Kind::code, slice.name_of(place.function));
    if (place.line != 0) {
        next.cursor.pinned = id_of_line(slice.functions()[place.file], place.line);
    }
    go_to(std::move(next));
}

void Browser::go_back() {
    if (!pages_.back().search.empty()) {
        view().pin();
        change_page().search.clear();
    } else if (pages_.size() > 1) {
        view_.reset();
        pages_.pop_back();
    }
}

bool Browser::search_only_marks() const {
    return pages_.back().kind == Kind::code || pages_.back().kind == Kind::flame_graph;
}

void Browser::type(int key) {
    const bool is_search = prompt_ == Prompt::search;
    if (key == keys::kEnter || key == keys::kUp || key == keys::kDown) {
        prompt_ = Prompt::none;
        if (is_search && pages_.back().kind == Kind::code && !pages_.back().search.empty()) {
            view().press('n');
        } else if (!is_search && !typed_time_.empty()) {
            analysis::Specification typed;
            typed.add("time:" + typed_time_);
            const Page& page = pages_.back();
            Page next = page.leading_to(page.kind == Kind::times ? Kind::functions : page.kind,
                                        page.subject);
            next.scope.time = typed.filter.elapsed;
            go_to(std::move(next));
        }
        return;
    }
    if (is_search && !search_only_marks()) {
        change_page().cursor = {};
    }
    std::string& text = is_search ? change_page().search : typed_time_;
    if (key <= UINT8_MAX) {
        text += static_cast<char>(key);
    } else if (key == keys::kErase) {
        erase_last_character(text);
    } else if (key == keys::kBack) {
        text.clear();
        prompt_ = Prompt::none;
    }
}

/// The keys that choose samples.
void Browser::choose(int key) {
    const Page& page = pages_.back();
    Page next = page.leading_to(page.kind, page.subject);
    if (key == 'x') {
        next.scope = {.event = page.scope.event};
    } else if (const std::optional<FunctionName> function = view().function(); !function) {
        message_ = kNothingSelected;
    } else if (std::ranges::count(page.scope.focus, *function) == 0) {
        next.scope.focus.push_back(*function);
    }
    if (next.scope != page.scope) {
        go_to(std::move(next));
    }
}

/// The keys that change how all pages look.
void Browser::toggle(int key) {
    const bool in_list = pages_.back().kind == Kind::functions;
    Page& page = change_page();
    if (key == 'o') {
        settings_.by_total = !settings_.by_total;
        page.cursor = in_list ? Cursor{} : page.cursor;
    } else if (key == 'z') {
        settings_.fold_chains = !settings_.fold_chains;
    } else if (key == 'I') {
        bool& shown = in_list ? settings_.inline_in_list : settings_.inline_in_stacks;
        shown = !shown;
        message_ =
            shown ? "inlined functions are shown" : "inlined functions count for their symbol";
    } else if (key == 'b') {
        page.side = (page.side + 1) % profiles_->side_count();
        if (in_list && profiles_->is_comparison()) {
            message_ =
                fmt::format("other pages show the profile {}", page.side == 0 ? "before" : "after");
        }
    } else if (profiles_->event_count() == 1) {
        message_ = "there is no other event";
    } else {
        for (Page& each : pages_) {
            each.scope.event = (each.scope.event + 1) % profiles_->event_count();
        }
        page.cursor = page.instruction = {};
    }
}

void Browser::obey(int key) {
    if (const auto* type = std::ranges::find(kPageTypes, key, &PageType::key);
        type != kPageTypes.end()) {
        return go_to(type->kind);
    }
    switch (key) {
    case keys::kEnter:
    case keys::kRight:
        if (std::optional<Page> next = view().open()) {
            go_to(std::move(*next));
        }
        break;
    case keys::kBack:
    case keys::kLeft:
    case keys::kErase:
        return go_back();
    case 'f':
    case 'x':
        return choose(key);
    case 'm':
        return go_to_own_line();
    case 'o':
    case 'z':
    case 'I':
    case 'b':
    case 'e':
        return toggle(key);
    case '/':
        change_page().search.clear();
        prompt_ = Prompt::search;
        break;
    case 'W':
        typed_time_.clear();
        prompt_ = Prompt::time;
        break;
    case ' ':
        paused_ = settings_.is_live && !paused_;
        break;
    default:
        break;
    }
}

bool Browser::press(int key) {
    if (key == keys::kOther) {
        return true;
    }
    message_.clear();
    if (prompt_ != Prompt::none) {
        try {
            type(key);
        } catch (const Error& error) {
            message_ = error.what();
        }
    } else if (key == 'q') {
        return false;
    } else if (!view().press(as_arrow(key))) {
        obey(as_arrow(key));
    }
    return true;
}

std::string Browser::describe_scope() {
    constexpr size_t kLongestName = 30;
    const Scope& scope = view().slice().scope();
    std::string text;
    if (profiles_->is_comparison() && view().headline.empty()) {
        text += pages_.back().side == 0 ? " [before]" : " [after]";
    }
    if (const size_t events = profiles_->event_count(); events > 1) {
        text += fmt::format(" [e: event {} of {}]", scope.event % events + 1, events);
    }
    if (scope.pid) {
        text += fmt::format(" [process {}]", *scope.pid);
    }
    if (scope.thread_name) {
        text += fmt::format(" [thread {}]",
                            scope.tid ? std::to_string(*scope.tid) : *scope.thread_name);
    }
    if (scope.image) {
        text += fmt::format(" [image {}]", base_name(*scope.image));
    }
    if (scope.time != TimeRange{}) {
        text += fmt::format(" [time {}]", describe_times(scope.time));
    }
    for (const FunctionName& function : scope.focus) {
        text += fmt::format(" [focus {}]", analysis::name_to_fit(function.name, kLongestName));
    }
    return text;
}

ScreenLine Browser::describe_keys() {
    if (prompt_ != Prompt::none) {
        return ScreenLine("Enter done  Esc cancel", Emphasis::heading);
    }
    constexpr std::string_view kAlways = "  ? keys  q quit";
    const std::string& search = pages_.back().search;
    ScreenLine line(search.empty() ? "" : "search: " + search + "  ", Emphasis::related);
    line.add(search.empty()        ? view().hints
             : search_only_marks() ? "n next  N previous  Esc clear it"
                                   : "Esc clear it",
             Emphasis::heading);
    return line.resize(ScreenLine(kAlways).room_in(size_.width)).add(kAlways, Emphasis::heading);
}

std::vector<ScreenLine> Browser::draw(Size size) {
    if (std::exchange(size_, size) != size) {
        view_.reset();
    }
    View& shown = view();
    const Slice& slice = shown.slice();
    const std::string count = fmt::format(
        "{}{} samples {}", slice.is_timed() ? amount_of(slice, slice.total()) + ", " : "",
        slice.total().samples, status_);
    const ScreenLine scope(describe_scope(), Emphasis::related);
    ScreenLine title(shown.title, Emphasis::heading);
    title.resize(std::min(title.width(), std::max(scope.room_in(size.width), size.width / 4)));
    std::vector<ScreenLine> lines = {
        ScreenLine(fmt::format("{}: {}{}", slice.event().name,
                               shown.headline.empty() ? count : shown.headline,
                               paused_ ? "; paused" : "")),
        title.add(scope)};
    for (ScreenLine& line : shown.draw()) {
        lines.push_back(std::move(line));
    }
    lines.resize(std::max(size.height, kLinesAroundView) - 2);

    lines.push_back(prompt_ == Prompt::search ? ScreenLine("search: " + pages_.back().search + "_")
                    : prompt_ == Prompt::time
                        ? ScreenLine("time, such as 1s-2.5s: " + typed_time_ + "_")
                        : ScreenLine(shown.detail()));
    if (prompt_ == Prompt::none && !message_.empty()) {
        std::vector<ScreenLine> message = wrapped(message_, size.width, Emphasis::hot);
        message.resize(std::min(message.size(), lines.size() - 2));
        std::move(message.begin(), message.end(), lines.end() - std::ssize(message));
    }
    lines.push_back(describe_keys());
    return lines;
}

}  // namespace dcprof::tui
