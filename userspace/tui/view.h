// SPDX-License-Identifier: GPL-2.0-or-later
// A view is a page laid out for one profile and one size of screen. It is made anew when either
// changes, so all that must last is in the page.
#pragma once

#include "analysis/disassembler.h"
#include "analysis/source_text.h"
#include "tui/profiles.h"
#include "tui/screen_line.h"

namespace dcprof::tui {

/// What holds for all pages. The defaults are those of `report`.
struct Settings {
    bool is_live = false;
    bool by_total = false;
    bool inline_in_list = false;
    bool inline_in_stacks = true;
    bool fold_chains = true;
    analysis::Syntax syntax = analysis::Syntax::att;
    analysis::SourceSearch source_search;
};

struct Context {
    Profiles& profiles;
    const Settings& settings;
    Page& page;
    Size size;  ///< Of the part of the screen that is the view's.
    const std::vector<std::string>& notices;

    std::shared_ptr<Slice> slice() const { return profiles.slice(page.side, page.scope); }
    /// A function that is inlined can only be shown with inline frames.
    bool inline_frames() const {
        return settings.inline_in_stacks || (page.subject && page.subject->inlined);
    }
};

class View {
public:
    View(const Context& context, std::shared_ptr<Slice> slice)
        : context_(context), page_(context.page), slice_(std::move(slice)) {}
    View(const View&) = delete;
    View& operator=(const View&) = delete;
    virtual ~View() = default;

    virtual std::vector<ScreenLine> draw() = 0;
    /// Returns false if the key means nothing special here.
    virtual bool press(int key) = 0;
    /// The function under the cursor.
    virtual std::optional<FunctionName> function() const = 0;
    /// Where Enter leads.
    virtual std::optional<Page> open() const = 0;
    /// More about what is under the cursor.
    virtual std::string detail() const = 0;
    /// Keeps the cursor with its row, also if the user has not moved it.
    virtual void pin() {}

    Slice& slice() const { return *slice_; }

    std::string title;
    std::string hints;     ///< The keys that matter most here.
    std::string headline;  ///< In place of the count of samples.

protected:
    Context context_;
    Page& page_;
    std::shared_ptr<Slice> slice_;
};

/// In a comparison, this is list_changes().
std::unique_ptr<View> list_functions(const Context& context);
std::unique_ptr<View> list_calls(const Context& context);
/// Images, processes or threads.
std::unique_ptr<View> list_owners(const Context& context);
std::unique_ptr<View> list_times(const Context& context);
std::unique_ptr<View> list_changes(const Context& context);
std::unique_ptr<View> list_keys(const Context& context);
std::unique_ptr<View> list_trust(const Context& context);
std::unique_ptr<View> make_tree(const Context& context);
std::unique_ptr<View> make_flame_graph(const Context& context);
std::unique_ptr<View> make_code_view(const Context& context);

}  // namespace dcprof::tui
