// SPDX-License-Identifier: GPL-2.0-or-later
// The state of a live view: where the user is, and what each key does.
#pragma once

#include "tui/terminal.h"
#include "tui/views.h"

namespace dcprof::tui {

class Browser {
public:
    explicit Browser(View first) : pages_{{first}} {}

    void set_profile(std::unique_ptr<analysis::Profile> profile, std::string status);
    bool is_paused() const { return paused_; }
    /// Returns false when the user wants to leave.
    [[nodiscard]] bool press(int key);
    std::vector<ScreenLine> draw(size_t height, const std::string& notice);

private:
    struct Page {
        View view = View::symbols;
        Subject subject;
        std::string filter;
        size_t selected = 0;
        size_t first_shown = 0;
        bool moved = false;  ///< From then on the selection stays with its item.
    };

    void refresh();
    void edit_filter(int key);
    void obey(int key);
    void move_by(ptrdiff_t items);
    void open(View view);
    void go_back();

    std::unique_ptr<analysis::Profile> profile_;
    std::string status_;
    std::vector<Page> pages_;  ///< The last is shown.
    ItemList list_;
    size_t event_ = 0;
    size_t room_ = 1;
    bool typing_ = false;
    bool paused_ = false;
};

}  // namespace dcprof::tui
