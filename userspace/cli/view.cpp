// SPDX-License-Identifier: GPL-2.0-or-later
// dcprof view: a profile or a comparison, browsed in the terminal.
#include <sys/stat.h>

#include "analysis/trust.h"
#include "base/error.h"
#include "cli/commands.h"
#include "cli/selection.h"
#include "tui/browser.h"
#include "tui/terminal.h"

namespace dcprof::cli {
namespace {

/// While it lasts, the browser shows what would go to standard error.
class Diversion {
public:
    Diversion(Console& console, Notices& other) : console_(console) { console.divert_to(&other); }
    Diversion(const Diversion&) = delete;
    Diversion& operator=(const Diversion&) = delete;
    ~Diversion() { console_.divert_to(nullptr); }

private:
    Console& console_;
};

bool is_pipe(const std::string& path) {
    struct stat status {};
    return ::stat(path.c_str(), &status) == 0 && S_ISFIFO(status.st_mode);
}

/// Of all sides. The browser's key for it leads to the causes.
std::string describe_faults(const tui::Profiles& profiles) {
    uint64_t lost = 0;
    uint64_t unnamed = 0;
    uint64_t cut = 0;
    for (size_t side = 0; side < profiles.side_count(); ++side) {
        const analysis::Trust trust = assess(profiles.whole(side));
        lost += trust.lost.total;
        unnamed += trust.unnamed.total;
        cut += trust.truncated.total;
    }
    return fmt::format("({} lost, {} unnamed, {} cut{})", lost, unnamed, cut,
                       lost + unnamed + cut > 0 ? "; press !" : "");
}

void browse(tui::Browser& browser, Console& console) {
    const tui::Terminal terminal;
    const Diversion diversion(console, browser);
    browser.on_work = [&terminal] { terminal.show_last_line(tui::ScreenLine("working...")); };
    for (;;) {
        terminal.show(browser.draw(terminal.size()));
        std::optional<int> key = terminal.wait_for_key();
        if (!key) {
            return;
        }
        // Keys that were typed ahead need no screen each.
        for (; key; key = terminal.next_key()) {
            if (!browser.press(*key)) {
                return;
            }
        }
    }
}

}  // namespace

int run_view(const Dialect& dialect, const Arguments& arguments, Console& console) {
    tui::Settings settings;
    analysis::Comparison how;
    bool compares = false;
    using enum analysis::Syntax;
    Options options(dialect.program,
                    "Browse a recording or a perf.data in the terminal; ? lists the keys.",
                    "  dcprof view\n"
                    "  dcprof view perf.data --comm nginx\n"
                    "  dcprof view /var/log/dcprof --since 14:30 --until 14:35\n"
                    "  dcprof view --diff before.data after.data\n"
                    "  dcprof view { main-*.data } { branch-*.data }\n");
    options.flag("--children", settings.by_total, "Start with the functions by their totals");
    options.flag("--inline", settings.inline_in_list, "List inlined functions too");
    options.flag("--diff", compares, "Compare the first two inputs, as braces do");
    options.flag("--shares", how.shares, "Compare shares, not amounts: for runs of unequal work");
    options.flag("--absolute", how.steady_machine,
                 "The machine is equally fast in all runs: allow the whole only sampling noise");
    options.list("-d,--search-dirs", "DIRS", settings.source_search.search_folders,
                 "Look for source files here first");
    options.list("-b,--base-dirs", "DIRS", settings.source_search.base_folders,
                 "Take these off their paths before that");
    options.choice("--syntax", {{"att", att}, {"intel", intel}}, settings.syntax,
                   "Of x86 code (att)");
    Selection selection(options, dialect);
    selection.parse(arguments);
    if (compares) {
        selection.compare_first_two_words();
    }
    compares = selection.is_comparison();
    if (!compares && (how.shares || how.steady_machine)) {
        fail_usage("--shares and --absolute are for a comparison; add --diff BEFORE AFTER");
    }
    if (how.shares && how.steady_machine) {
        fail_usage("--shares and --absolute disagree");
    }
    if (settings.inline_in_list && selection.no_inline) {
        fail_usage("--inline and --no-inline disagree");
    }
    if (!tui::has_terminal()) {
        fail("the browser needs a terminal; for a script or a pipe, use dcprof {}",
             compares ? "diff" : "report");
    }
    settings.inline_in_stacks = !selection.no_inline;
    selection.settings.by_run = compares;
    selection.settings.elapsed_times = true;

    const tui::Profiles::Reader read = [&](size_t side, const tui::Reading& reading) {
        selection.within = reading.time;
        selection.settings.by_thread = selection.detail.threads = reading.by_thread;
        selection.settings.keep_samples = reading.keep_samples;
        return selection.read_side(side, console);
    };
    const bool reads_once = std::ranges::any_of(arguments, is_pipe);
    std::vector<std::shared_ptr<analysis::Profile>> sides;
    while (sides.size() < (compares ? 2U : 1U)) {
        sides.push_back(read(sides.size(), {.by_thread = reads_once}));
    }
    tui::Profiles profiles(std::move(sides), reads_once ? nullptr : read, how);
    tui::Browser browser(
        {.scope = {.event = profiles.first_event()}, .side = profiles.side_count() - 1}, settings);
    std::string faults = describe_faults(profiles);
    browser.show(std::move(profiles), std::move(faults));
    browse(browser, console);
    return 0;
}

}  // namespace dcprof::cli
