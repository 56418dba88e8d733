// SPDX-License-Identifier: GPL-2.0-or-later
// dcprof top: the last few seconds, live.
#include <unistd.h>

#include <deque>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/sampling_options.h"
#include "collect/recorder.h"
#include "model/catalog_copier.h"
#include "process/signals.h"
#include "tui/browser.h"

namespace dcprof::cli {
namespace {

constexpr size_t kMostWindowSamples = 1'000'000;
/// How soon a signal or a resize is noticed. A key is at once.
constexpr Nanoseconds kTopPoll = 100 * kMillisecond;

struct TopPlan {
    collect::RecorderOptions sampling;
    tui::View view = tui::View::symbols;
    analysis::Profile::Settings settings;
    Nanoseconds delay = kSecond;
    Nanoseconds window = 10 * kSecond;
};

/// Keeps the latest notice for the screen, and the latest samples.
class Top final : public SampleSink, public Notices {
public:
    explicit Top(const TopPlan& plan)
        : plan_(plan),
          images_(std::make_shared<binary::ImageCache>(binary::SearchPaths{}, *this)),
          recorder_(plan.sampling, *images_, catalog_, *this, *this),
          browser_(plan.view) {}

    void notice(std::string_view text) override { notice_ = text; }
    void warning(std::string_view text) override { notice_ = text; }
    void on_samples(std::span<const Sample> samples) override {
        const Nanoseconds now = monotonic_now();
        for (const Sample& sample : samples) {
            window_.push_back({now, sample});
        }
        while (window_.size() > kMostWindowSamples) {
            window_.pop_front();
        }
    }

    void run() {
        const tui::Terminal terminal;
        recorder_.start();
        started_ = monotonic_now();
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
                terminal.show(browser_.draw(terminal.height(), notice_));
            }
            recorder_.pump(kTopPoll, STDIN_FILENO);
            if (const auto signal = signals_.next(); signal && signal->asks_to_stop()) {
                return;
            }
        }
    }

private:
    struct Arrival {
        Nanoseconds time = 0;
        Sample sample;
    };

    void update() {
        recorder_.settle();
        const Nanoseconds now = monotonic_now();
        while (!window_.empty() && now - window_.front().time > plan_.window) {
            window_.pop_front();
        }
        if (recorder_.is_catalog_large()) {
            recorder_.renew(
                [this] {
                    lost_before_ += catalog_.lost();
                    of_anyone_before_ += catalog_.total(Counter::losses_of_anyone);
                },
                [this](CatalogCopier& copier) {
                    for (Arrival& arrival : window_) {
                        arrival.sample = copier.copy(arrival.sample);
                    }
                });
        }
        if (!browser_.is_paused()) {
            const Nanoseconds span = window_.size() == kMostWindowSamples
                                         ? now - window_.front().time
                                         : std::min(plan_.window, now - started_);
            browser_.set_profile(
                snapshot(),
                fmt::format(
                    "in the last {}; {}", format_duration(span),
                    describe_lost(lost_before_ + catalog_.lost(),
                                  of_anyone_before_ + catalog_.total(Counter::losses_of_anyone))));
        }
    }

    /// With a catalog of its own, so that it can be browsed while the recorder goes on.
    std::unique_ptr<analysis::Profile> snapshot() const {
        auto profile = std::make_unique<analysis::Profile>(images_, plan_.settings);
        CatalogCopier copier(catalog_, profile->catalog());
        std::vector<Sample> samples;
        samples.reserve(window_.size());
        for (const Arrival& arrival : window_) {
            samples.push_back(copier.copy(arrival.sample));
        }
        profile->on_samples(samples);
        profile->finish();
        return profile;
    }

    const TopPlan& plan_;
    process::Signals signals_;
    std::string notice_;
    std::deque<Arrival> window_;
    Catalog catalog_;
    std::shared_ptr<binary::ImageCache> images_;
    collect::Recorder recorder_;
    tui::Browser browser_;
    Nanoseconds started_ = 0;
    uint64_t lost_before_ = 0;
    uint64_t of_anyone_before_ = 0;
};

}  // namespace

int run_top(const Arguments& arguments, Console& /*console*/) {
    Options options("dcprof top", "Show where the whole system, or a process, spends its time now.",
                    "  dcprof top\n"
                    "  dcprof top -p 1234 --window 3s\n"
                    "  dcprof top --by process -e page-faults\n");
    SamplingOptions sampling;
    TopPlan plan;
    std::string view = "symbol";
    sampling.declare(options);
    options.choice("--by", {"symbol", "image", "process"}, view, "The first view");
    options.flag("--idle", plan.settings.filter.idle, "Show the time that CPUs were idle too");
    const auto duration = [](Nanoseconds& value) {
        return [&value](const std::string& text) {
            if ((value = parse_duration(text)) < kTopPoll) {
                fail_usage("choose at least {}", format_duration(kTopPoll));
            }
        };
    };
    options.value("-d,--delay", "DURATION", duration(plan.delay), "Between updates (default 1s)");
    options.value("--window", "DURATION", duration(plan.window),
                  "How far back the view reaches (default 10s)");
    if (!options.parse(arguments)) {
        return 0;
    }
    plan.sampling = sampling.resolve();
    plan.view = view == "image"     ? tui::View::images
                : view == "process" ? tui::View::processes
                                    : tui::View::symbols;
    Top(plan).run();
    return 0;
}

}  // namespace dcprof::cli
