// SPDX-License-Identifier: GPL-2.0-or-later
// The browser of `view` and `top`: the pages that the user has been through, and the keys that
// mean the same on all of them. Keys go in and lines come out; it does not know the terminal.
#pragma once

#include "base/notices.h"
#include "tui/view.h"

namespace dcprof::tui {

class Browser final : public Notices {
public:
    Browser(Page first, Settings settings)
        : settings_(std::move(settings)), pages_{std::move(first)} {}

    /// Before anything else. `status` follows the count of samples.
    void show(Profiles profiles, std::string status);
    bool is_paused() const { return paused_; }
    /// Returns false when the user wants to leave.
    [[nodiscard]] bool press(int key);
    std::vector<ScreenLine> draw(Size size);

    /// Shown until the next key, and kept for the page about trust.
    void notice(std::string_view text) override;
    void warning(std::string_view text) override { notice(text); }

    /// Called before work that may take long, such as reading debug information.
    std::function<void()> on_work = [] {};

private:
    enum class Prompt : uint8_t { none, search, time };

    View& view();
    /// The page, for a change that calls for a new view.
    Page& change_page();
    void go_to(Page page);
    void go_to(Kind kind);
    void go_to_own_line();
    void go_back();
    /// Else it filters the rows.
    bool search_only_marks() const;
    void type(int key);
    void obey(int key);
    void choose(int key);
    void toggle(int key);
    std::string describe_scope();
    ScreenLine describe_keys();

    Settings settings_;
    std::optional<Profiles> profiles_;
    std::string status_;
    std::vector<Page> pages_;     ///< The last is shown.
    std::unique_ptr<View> view_;  ///< Refers to that page. Null until it is needed.
    Size size_;
    Prompt prompt_ = Prompt::none;
    std::string typed_time_;
    std::string message_;
    std::vector<std::string> notices_;
    bool paused_ = false;
};

}  // namespace dcprof::tui
