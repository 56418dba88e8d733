// SPDX-License-Identifier: GPL-2.0-or-later
// Figures and names as text.
#include "tui/fields.h"

#include <fmt/format.h>

#include "analysis/difference.h"
#include "analysis/short_name.h"
#include "base/text.h"

namespace dcprof::tui {

std::string amount_of(const Slice& slice, const analysis::Weight& part) {
    constexpr Nanoseconds kTooLongForFractions = 1000 * kSecond;
    return !slice.is_timed()                    ? std::to_string(part.samples)
           : part.period < kTooLongForFractions ? format_duration(part.period)
                                                : fmt::format("{} s", part.period / kSecond);
}

std::string describe_share(const Slice& slice, const analysis::Weight& part) {
    return fmt::format("{:.2f}% ({}{})", percent(part, slice.total()), amount_of(slice, part),
                       slice.is_timed() ? "" : " samples");
}

ScreenLine share_field(const Slice& slice, const analysis::Weight& part) {
    constexpr double kWarmPercent = 0.5;
    constexpr double kHotPercent = 5;
    if (part.empty()) {
        return ScreenLine().resize(kShareWidth);
    }
    const double share = percent(part, slice.total());
    return ScreenLine(fmt::format("{:{}.2f}", share, kShareWidth),
                      share >= kHotPercent    ? Emphasis::hot
                      : share >= kWarmPercent ? Emphasis::warm
                                              : Emphasis::none);
}

ScreenLine figures(const Slice& slice, const analysis::Weight& part) {
    return share_field(slice, part)
        .add(fmt::format(" {:>{}}", part.empty() ? "" : amount_of(slice, part), kAmountWidth - 1));
}

std::string figure_titles(const Slice& slice, std::string_view share) {
    return fmt::format("{:>{}}{:>{}}", share, kShareWidth, slice.is_timed() ? "time" : "samples",
                       kAmountWidth);
}

std::string function_label(const Slice& slice, analysis::FunctionId id, size_t columns) {
    constexpr std::string_view kInlined = " (inlined)";
    std::string name = slice.functions().frame_name(id);
    if (columns_of(analysis::short_name(name)) > columns) {
        name = analysis::without_clone_suffix(name);
    }
    if (slice.functions()[id].inlined &&
        columns_of(analysis::short_name(name)) + kInlined.size() <= columns) {
        return analysis::name_to_fit(name, columns - kInlined.size()) + std::string(kInlined);
    }
    return analysis::name_to_fit(name, columns);
}

std::string describe_function(const Slice& slice, analysis::FunctionId id, size_t columns) {
    const std::string_view image = slice.functions().image_name(slice.functions()[id].image);
    const std::string where = image.empty() ? "" : fmt::format(" in {}", image);
    return function_label(slice, id, columns - std::min(columns / 3, columns_of(where))) + where;
}

std::string describe_times(TimeRange time) {
    const auto seconds = [](Nanoseconds moment) {
        return fmt::format("{:.10g}s", static_cast<double>(moment) / kSecond);
    };
    return seconds(time.begin) + "-" + (time.end == TimeRange{}.end ? "" : seconds(time.end));
}

Search::Search(std::string_view wanted) : wanted_(lower_case(wanted)) {}

bool Search::finds(std::string_view text) const {
    return !is_active() || lower_case(text).find(wanted_) != std::string::npos;
}

bool Search::finds(const Slice& slice, analysis::FunctionId id) {
    if (!is_active()) {
        return true;
    }
    known_.resize(slice.functions().size());
    std::optional<bool>& known = known_[index_of(id)];
    if (!known) {
        const analysis::Function& function = slice.functions()[id];
        known = finds(function.name) || finds(slice.functions().image_name(function.image)) ||
                finds(analysis::short_name(function.name));
    }
    return *known;
}

uint64_t id_of_line(const std::string& path, uint32_t line) {
    return hash_pair(std::hash<std::string_view>{}(base_name(path)), line);
}

}  // namespace dcprof::tui
