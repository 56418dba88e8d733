// SPDX-License-Identifier: GPL-2.0-or-later
// dcprof top: the last few seconds, live.
#include <unistd.h>

#include <mutex>

#include "cli/commands.h"
#include "cli/sampling_options.h"
#include "process/signals.h"
#include "record/recorder.h"
#include "store/recent_blocks.h"
#include "tui/browser.h"
#include "tui/terminal.h"

namespace dcprof::cli {
namespace {

constexpr size_t kMostWindowSamples = 1'000'000;
/// How soon a signal or a resize is noticed. A key is at once.
constexpr Nanoseconds kTopPoll = 100 * kMillisecond;

struct TopPlan {
    record::RecorderOptions sampling;
    tui::Kind view = tui::Kind::functions;
    analysis::Profile::Settings settings;
    Nanoseconds delay = kSecond;
    Nanoseconds window = 10 * kSecond;
};

/// Keeps the latest notice for the screen, and the latest samples.
class Top final : public store::BlockSink, public Notices {
public:
    explicit Top(const TopPlan& plan)
        : plan_(plan),
          images_(std::make_shared<images::ImageCache>(images::SearchPaths{}, *this)),
          recorder_(plan.sampling, *images_, *this, *this),
          browser_({.kind = plan.view}, {.is_live = true, .inline_in_stacks = false}) {}

    void notice(std::string_view text) override {
        const std::lock_guard lock(mutex_);
        notice_ = text;
    }

    void warning(std::string_view text) override { notice(text); }

    void on_block(const store::Block& block) override {
        if (block.info.type != store::BlockType::aux) {
            window_.add(block);
        }
        while (window_.trace_count() > kMostWindowSamples) {
            window_.drop_oldest();
        }
    }

    void run() {
        const tui::Terminal terminal;
        recorder_.start();
        for (Nanoseconds next_update = 0;;) {
            bool changed = monotonic_now() >= next_update;
            if (changed) {
                update();
                next_update = monotonic_now() + plan_.delay;
            }
            while (const auto key = terminal.next_key()) {
                changed = true;
                if (!browser_.press(*key)) {
                    return;
                }
            }
            if (changed) {
                browser_.notice(take_notice());
                terminal.show(browser_.draw(terminal.size()));
            }
            recorder_.pump(kTopPoll, STDIN_FILENO);
            if (const auto signal = signals_.next(); signal && signal->asks_to_stop()) {
                return;
            }
        }
    }

private:
    std::string take_notice() {
        const std::lock_guard lock(mutex_);
        return std::exchange(notice_, {});
    }

    void update() {
        recorder_.flush();
        // A block goes when most of it lies before the window.
        const Nanoseconds now = wall_clock_now();
        const auto oldest = [this] { return window_.traces().front().info.times; };
        while (window_.traces().size() > 1 &&
               oldest().begin / 2 + oldest().end / 2 + plan_.window < now) {
            window_.drop_oldest();
        }
        if (browser_.is_paused()) {
            return;
        }
        auto profile = std::make_shared<analysis::Profile>(images_, plan_.settings);
        window_.read_into(profile->catalog(), *profile);
        profile->finish();
        const store::Log& log = recorder_.collector().log();
        browser_.show(
            tui::Profiles({std::move(profile)}),
            fmt::format("in the last {}; {}", format_duration(now - std::min(now, oldest().begin)),
                        describe_lost(log.lost(), log.total(Counter::losses_of_anyone))));
    }

    const TopPlan& plan_;
    process::Signals signals_;
    std::mutex mutex_;  ///< For the notice, which any thread may give.
    std::string notice_;
    store::RecentBlocks window_;
    std::shared_ptr<images::ImageCache> images_;
    record::Recorder recorder_;
    tui::Browser browser_;
};

}  // namespace

int run_top(const Dialect& dialect, const Arguments& arguments, Console& /*console*/) {
    Options options(dialect.program,
                    "Show where the whole system, or a process, spends its time now.",
                    "  dcprof top\n"
                    "  dcprof top -p 1234 --window 3s\n"
                    "  dcprof top --by process -e page-faults\n");
    SamplingOptions sampling;
    TopPlan plan;
    using enum tui::Kind;
    sampling.declare(options);
    options.choice("--by", {{"symbol", functions}, {"image", images}, {"process", processes}},
                   plan.view, "The first view");
    options.flag("--idle", plan.settings.filter.idle, "Show the time that CPUs were idle too");
    options.flag("--internals", plan.settings.internals, "Show a runtime's own machinery");
    options.value("-d,--delay", "DURATION", duration_of_at_least(kTopPoll, plan.delay),
                  "Between updates (default 1s)");
    options.value("--window", "DURATION", duration_of_at_least(kTopPoll, plan.window),
                  "How far back the view reaches (default 10s)");
    options.parse(arguments);
    plan.sampling = sampling.resolve();
    Top(plan).run();
    return 0;
}

}  // namespace dcprof::cli
