// SPDX-License-Identifier: GPL-2.0-or-later
// Time is cut into equal steps on the clock of --time, and the page selects whole steps, so its
// sums are exactly those of a report on the same range.
//
// The samples of one series in one step are added up to a *cell*. A wait that does not lie within
// one step is written singly, for the page to cut it at the ends of a range.
#include <algorithm>

#include "export/digits.h"
#include "export/page_data.h"
#include "export/sample_spool.h"

namespace dcprof::exports {
namespace {

/// The step is the finest that gives no more cells and single waits than this...
constexpr uint64_t kMostCells = 400'000;
/// ...but the timeline has at least so many steps.
constexpr int64_t kFewestSteps = 50;
constexpr int64_t kFinestStep = 1000;

struct Axis {
    int64_t begin = 0;
    int64_t end = 0;
};

/// What was both recorded and selected.
Axis axis_of(const analysis::Profile& profile) {
    Axis axis{INT64_MAX, 0};
    for (const analysis::Timeline::Part& part : profile.timeline().parts()) {
        const TimeRange wanted = analysis::Timeline::wanted_in(part, profile.filter());
        const TimeRange own{std::max(part.begin, wanted.begin), std::min(part.end, wanted.end)};
        if (own.begin <= own.end) {
            const Nanoseconds shift = part.offset - part.input_start;
            axis.begin = std::min(axis.begin, static_cast<int64_t>(own.begin + shift));
            axis.end = std::max(axis.end, static_cast<int64_t>(own.end + shift));
        }
    }
    return {std::clamp<int64_t>(axis.begin, 0, axis.end), axis.end};
}

/// A sample or a sum, as far as its time goes.
struct Moment {
    uint32_t series = 0;
    int64_t time = 0;
    uint64_t period = 0;
    bool is_wait = false;
    uint64_t samples = 1;

    /// What is dated before 0 belongs to the first step, as it does to `--time 0-1s`.
    int64_t position() const { return std::max<int64_t>(time, 0); }
    /// A wait without length is single too, since no range has any of it.
    bool is_single(int64_t end_of_step) const {
        return is_wait &&
               (period == 0 || time < 0 || period > static_cast<uint64_t>(end_of_step - time));
    }
};

class TimesWriter {
public:
    TimesWriter(const analysis::Profile& profile, const Settings& settings,
                const PageStacks& stacks)
        : profile_(profile), spool_(settings.spool), stacks_(stacks), axis_(axis_of(profile)) {}

    void write(Json& json) {
        step_ = spool_ != nullptr ? choose_step() : std::max(axis_.end, kFinestStep);
        Digits::write(json.field("step", step_).key("times"),
                      [this](Digits& digits) { write_steps(digits); });
        json.key("axis").tuple(axis_.begin, axis_.end);
    }

private:
    template <typename Take>
    void replay(Take take) const {
        if (spool_ == nullptr) {
            for (uint32_t series = 0; series < stacks_.size(); ++series) {
                const auto [period, samples] = stacks_.weight(series);
                take(Moment{.series = series, .period = period, .samples = samples});
            }
            return;
        }
        spool_->replay(
            profile_, SampleSpool::Clock::elapsed, [&](const Sample& sample, uint32_t bucket) {
                if (const std::optional<uint32_t> series = stacks_.series_of(bucket)) {
                    take(Moment{*series, static_cast<int64_t>(sample.time), sample.period,
                                profile_.catalog()[sample.event].off_cpu});
                }
            });
    }
    int64_t choose_step() const;
    void write_steps(Digits& digits);
    void end_step(Digits& digits);

    const analysis::Profile& profile_;
    const SampleSpool*
        spool_;  ///< Null for a store's sums, which have no times: they get one step.
    const PageStacks& stacks_;
    Axis axis_;
    int64_t step_ = kFinestStep;

    // Of the step that is being added up.
    int64_t number_ = 0;
    std::vector<analysis::Weight> cells_;  ///< By series.
    std::vector<uint32_t> sampled_;        ///< The series whose cells are not empty.
    std::vector<Moment> waits_;
    int64_t last_written_ = 0;
};

int64_t TimesWriter::choose_step() const {
    struct Choice {
        int64_t step = 0;
        int64_t begin = 0;  ///< Of the step that the last sample lay in.
        uint64_t cells = 0;
    };
    // 1, 5, 10, 50 and so on, so that a range that is typed in round numbers has whole steps.
    std::vector<Choice> choices{{kFinestStep}};
    while (true) {
        const int64_t next = choices.back().step * (choices.size() % 2 == 1 ? 5 : 2);
        if (next > (axis_.end - axis_.begin) / kFewestSteps) {
            break;
        }
        choices.push_back({next});
    }
    std::vector<int64_t> last_seen(stacks_.size(), -1);
    size_t finest = 0;
    replay([&](const Moment& moment) {
        const int64_t position = moment.position();
        const int64_t last = std::exchange(last_seen[moment.series], position);
        for (Choice& choice : std::span(choices).subspan(finest)) {
            if (position - choice.begin >= choice.step) {
                choice.begin = position - position % choice.step;
            }
            choice.cells +=
                last < choice.begin || moment.is_single(choice.begin + choice.step) ? 1 : 0;
        }
        while (finest + 1 < choices.size() && choices[finest].cells > kMostCells) {
            ++finest;
        }
    });
    return choices[finest].step;
}

void TimesWriter::write_steps(Digits& digits) {
    cells_.resize(stacks_.size());
    replay([&](const Moment& moment) {
        if (const int64_t number = moment.position() / step_; number != number_) {
            end_step(digits);
            number_ = number;
        }
        const auto length = static_cast<int64_t>(moment.is_wait ? moment.period : 0);
        axis_.end = std::max(axis_.end, moment.time + std::max<int64_t>(length, 1));
        if (moment.is_single((number_ + 1) * step_)) {
            waits_.push_back(moment);
            return;
        }
        if (cells_[moment.series].empty()) {
            sampled_.push_back(moment.series);
        }
        cells_[moment.series] += {moment.period, moment.samples};
    });
    end_step(digits);
}

/// The steps since the last that was written; the number of cells, and the cells; the number of
/// single waits, and the waits. A cell's period is given as its distance from what samples of the
/// series' mean period would come to, which is mostly 0.
void TimesWriter::end_step(Digits& digits) {
    digits << number_ - std::exchange(last_written_, number_) << sampled_.size();
    std::ranges::sort(sampled_);
    uint32_t previous = 0;
    for (const uint32_t series : sampled_) {
        const analysis::Weight cell = std::exchange(cells_[series], {});
        const analysis::Weight& all = stacks_.weight(series);
        const uint64_t expected = all.period / all.samples * cell.samples;
        digits << series - std::exchange(previous, series) << cell.samples;
        digits.difference(cell.period, expected);
    }
    digits << waits_.size();
    for (const Moment& wait : waits_) {
        (digits << wait.series).difference(wait.time, number_ * step_) << wait.period;
    }
    sampled_.clear();
    waits_.clear();
}

}  // namespace

void write_page_times(const analysis::Profile& profile, const Settings& settings,
                      const PageStacks& stacks, Json& json) {
    TimesWriter(profile, settings, stacks).write(json);
}

}  // namespace dcprof::exports
