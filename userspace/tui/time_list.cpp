// SPDX-License-Identifier: GPL-2.0-or-later
// The recording in steps of time, to see when something happened and to choose that time.
#include <fmt/format.h>

#include "tui/list_view.h"

namespace dcprof::tui {
namespace {

struct TimeStep {
    TimeRange time;
    analysis::Weight weight;
    std::map<analysis::FunctionId, analysis::Weight> functions;
};

/// The least of 1, 2 or 5 times a power of ten that divides `time` into at most so many steps.
Nanoseconds round_step(TimeRange time, size_t most) {
    for (Nanoseconds power = kMillisecond / 100;; power *= 10) {
        for (const Nanoseconds step : {power, 2 * power, 5 * power}) {
            if ((time.end - 1) / step - time.begin / step < most) {
                return step;
            }
        }
    }
}

/// A wait counts in each step as far as it lies there.
std::vector<TimeStep> divide_by_time(const Slice& slice, size_t most) {
    const analysis::Profile& profile = slice.profile();
    const bool are_waits = slice.event().off_cpu;
    const auto for_each_sample = [&](const auto& use) {
        for (const Sample& sample : profile.samples()) {
            const analysis::BucketKey key{sample.stack, sample.task, 0, sample.event, sample.end};
            const Nanoseconds end =
                sample.time + std::max<uint64_t>(are_waits ? sample.period : 1, 1);
            if (end > sample.time && slice.selects(key)) {
                use(key, TimeRange{sample.time, end}, sample.period);
            }
        }
    };
    TimeRange all{UINT64_MAX, 0};
    for_each_sample([&](const auto&, TimeRange time, uint64_t) { all = all.joined(time); });
    if (all.end == 0) {
        return {};
    }
    const Nanoseconds length = round_step(all, most);
    const uint64_t first = all.begin / length;
    const TimeRange chosen = slice.scope().time;
    std::vector<TimeStep> steps;
    for (uint64_t step = first; step <= (all.end - 1) / length; ++step) {
        steps.push_back(
            {{std::max(step * length, chosen.begin), std::min((step + 1) * length, chosen.end)}});
    }
    for_each_sample([&](const analysis::BucketKey& key, TimeRange time, uint64_t period) {
        const analysis::FunctionId function = slice.functions().at(profile.leaf(key));
        for (uint64_t index = time.begin / length; index <= (time.end - 1) / length; ++index) {
            TimeStep& step = steps[index - first];
            const analysis::Weight part{are_waits ? std::min(time.end, step.time.end) -
                                                        std::max(time.begin, step.time.begin)
                                                  : period,
                                        1};
            step.weight += part;
            step.functions[function] += part;
        }
    });
    return steps;
}

class TimeList final : public ListView {
public:
    explicit TimeList(const Context& context)
        : ListView(context, context.profiles.slice(context.page.side, context.page.scope,
                                                   {.keep_samples = true})),
          steps_(divide_by_time(*slice_, std::max<size_t>(context.size.height - 1, 10))),
          bar_width_(context.size.width / 5) {
        title = "Time";
        hints = "Enter choose it  v mark a range  W type one  x all samples";
        for (size_t index = 0; index < steps_.size(); ++index) {
            highest_ = std::max(highest_, steps_[index].weight);
            time_width_ = std::max(time_width_, describe_times(steps_[index].time).size());
            rows.push_back({steps_[index].time.begin, [this, index] { return line_of(index); },
                            hottest_in(steps_[index])});
        }
        heading = fmt::format("  {:<{}}{} {:{}} hottest function", "when", time_width_,
                              figure_titles(*slice_, "%"), "", bar_width_);
        place_cursor();
    }

    bool press(int key) override {
        if (key == 'v') {
            page_.first_of_range =
                page_.first_of_range ? std::nullopt : std::optional(page_.cursor.row());
        }
        return key == 'v' || ListView::press(key);
    }

    std::optional<Page> open() const override {
        if (steps_.empty()) {
            return std::nullopt;
        }
        Page next = page_.leading_to(Kind::functions);
        next.scope.time = {steps_[marked().first].time.begin, steps_[marked().second].time.end};
        return next;
    }

private:
    static analysis::FunctionId hottest_in(const TimeStep& step) {
        const auto hottest = std::ranges::max_element(
            step.functions, {}, [](const auto& entry) { return entry.second; });
        return hottest == step.functions.end() ? analysis::kNoFunction : hottest->first;
    }

    /// The first step and the last.
    std::pair<size_t, size_t> marked() const {
        const size_t row = page_.cursor.row();
        const size_t mark = std::min(page_.first_of_range.value_or(row), steps_.size() - 1);
        return {std::min(row, mark), std::max(row, mark)};
    }

    ScreenLine line_of(size_t index) const {
        const TimeStep& step = steps_[index];
        const bool is_marked =
            page_.first_of_range && index >= marked().first && index <= marked().second;
        const double height =
            percent(step.weight, highest_) / 100 * static_cast<double>(bar_width_);
        std::string bar;
        for (size_t column = 0; static_cast<double>(column) < height; ++column) {
            bar += "█";
        }
        ScreenLine line(is_marked ? "* " : "  ");
        line.field(describe_times(step.time), time_width_).add(figures(*slice_, step.weight));
        line.add(" ").field(bar, bar_width_, Emphasis::related).add(" ");
        return line.add(
            function_label(*slice_, rows[index].function, line.room_in(context_.size.width)));
    }

    std::vector<TimeStep> steps_;
    analysis::Weight highest_;
    size_t bar_width_;
    size_t time_width_ = 4;
};

}  // namespace

std::unique_ptr<View> list_times(const Context& context) {
    return std::make_unique<TimeList>(context);
}

}  // namespace dcprof::tui
