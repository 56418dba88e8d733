// SPDX-License-Identifier: GPL-2.0-or-later
// Laying out the changes between two profiles.
#include "report/comparison.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "analysis/short_name.h"
#include "base/text.h"
#include "report/record.h"
#include "report/text_line.h"

namespace dcprof::report {
namespace {

using analysis::Change;
using analysis::Difference;
using analysis::SortKey;

constexpr size_t kFigureWidth = 10;

/// A narrower terminal has no room for images and shares beside the function.
bool is_wide(const Style& style) {
    return style.columns == 0 || style.columns >= 120;
}

std::string name_with_file(const Change& change) {
    return change.file.empty() ? change.symbol : fmt::format("{} ({})", change.symbol, change.file);
}

void add_change_names(TextLine& line, const Compared& compared, const Change& change) {
    const Style& style = compared.request.style;
    if (is_wide(style)) {
        line.name(image_label(*change.profile, change.row.image, style), kNameWidth);
    }
    if (compared.how.by_application) {
        line.name(image_label(*change.profile, change.row.application, style), kNameWidth);
    }
    const size_t room = std::max(style.columns, line.width() + kNameWidth / 2) - line.width();
    line.name(style.columns != 0 ? analysis::name_to_fit(name_with_file(change), room)
                                 : name_with_file(change));
}

void add_name_titles(TextLine& line, const Compared& compared) {
    if (is_wide(compared.request.style)) {
        line.field("image name", kNameWidth, Colour::bold);
    }
    if (compared.how.by_application) {
        line.field("app name", kNameWidth, Colour::bold);
    }
    line.field("symbol name", 0, Colour::bold);
}

/// One word, so that a row can be split at its spaces.
std::string format_amount(const Event& event, double amount) {
    if (!event.counts_nanoseconds() && !event.off_cpu) {
        return fmt::format("{:.0f}", amount);
    }
    return amount < 100 * kSecond ? fmt::format("{:.1f}ms", amount / kMillisecond)
                                  : fmt::format("{:.1f}s", amount / kSecond);
}

void write_change_table(const Compared& compared, const Difference& difference, Output& out) {
    const Style& style = compared.request.style;
    const bool shares = compared.how.shares;
    const bool has_percents = shares || is_wide(style);
    TextLine line(style);
    if (style.header) {
        line.name(describe_totals(compared, difference)).end(out);
        for (const char* title :
             {"before", "%", "after", "%", shares ? "change" : "ratio", "verdict"}) {
            if (has_percents || *title != '%') {
                line.field(title, kFigureWidth, Colour::bold);
            }
        }
        add_name_titles(line, compared);
        line.end(out);
    }
    const auto add_side = [&](const analysis::Measured& part, const analysis::Weight& whole) {
        line.field(shares ? std::to_string(part.samples)
                          : format_amount(compared.event_of(difference), part.amount),
                   kFigureWidth);
        if (has_percents) {
            line.field(format_percent(percent(part, whole)), kFigureWidth);
        }
    };
    for (const Change& change : difference.changes) {
        const Colour colour = !change.significant ? Colour::plain
                              : change.sigma > 0  ? Colour::red
                                                  : Colour::green;
        add_side(change.before, difference.before);
        add_side(change.after, difference.after);
        line.field(shares ? fmt::format("{:+.2f}", difference.shift(change)) : format_ratio(change),
                   kFigureWidth, colour);
        line.field(verdict_on(change), kFigureWidth, colour);
        add_change_names(line, compared, change);
        line.end(out);
    }
}

Record change_record(const Compared& compared, const Difference& difference, const Change& change,
                     Record record = {}) {
    const Request& request = compared.request;
    if (!record.is_json()) {
        record.field("event", compared.event_of(difference).name);
    }
    if (compared.how.by_application) {
        record.field("application",
                     image_label(*change.profile, change.row.application, request.style));
    }
    return record.field("image", image_label(*change.profile, change.row.image, request.style))
        .field("symbol", change.symbol)
        .weight(change.before, difference.before, "before_")
        .weight(change.after, difference.after, "after_")
        .field("change", difference.shift(change))
        .field("sigma", change.sigma)
        .field("significant", change.significant)
        .field("cost", change.cost)
        .field("before_amount", change.before.amount)
        .field("after_amount", change.after.amount)
        .field("ratio", change.after.amount / change.before.amount)
        .field("file", change.file);
}

void write_changes_json(const Compared& compared, Output& out) {
    Json json(out);
    const auto add_event = [&](const Difference& difference) {
        json.field("name", compared.event_of(difference).name)
            .field("before_samples", difference.before.samples)
            .field("before_period", difference.before.period)
            .field("after_samples", difference.after.samples)
            .field("after_period", difference.after.period)
            .field("before_runs", difference.runs[0])
            .field("after_runs", difference.runs[1])
            .field("before_amount", difference.before.amount)
            .field("after_amount", difference.after.amount)
            .field("ratio", difference.after.amount / difference.before.amount)
            .field("significant", difference.significant)
            .field("cost", difference.cost)
            .field("resolution", difference.resolution);
        json.key("rows").objects(difference.changes, [&](const Change& change) {
            change_record(compared, difference, change, Record(json));
        });
    };
    json.object([&] {
        json.key("before").object(
            [&] { add_trust(json, *compared.profiles[0], compared.trust[0]); });
        json.key("after").object(
            [&] { add_trust(json, *compared.profiles[1], compared.trust[1]); });
        json.key("events").objects(compared.differences, add_event);
    });
}

void write_changes_csv(const Compared& compared, Output& out) {
    if (compared.request.style.header) {
        const Change nothing{.profile = compared.profiles[1]};
        out.print("{}\n", change_record(compared, compared.differences.front(), nothing).keys());
    }
    for (const Difference& difference : compared.differences) {
        for (const Change& change : difference.changes) {
            out.print("{}\n", change_record(compared, difference, change).values());
        }
    }
}

bool precedes(SortKey key, const Change& a, const Change& b) {
    const auto name = [](const Change& change, ImageId image) {
        return change.profile->functions().image_name(image);
    };
    switch (key) {
    case SortKey::sample:
        return std::pair<analysis::Weight, analysis::Weight>(a.after, a.before) >
               std::pair<analysis::Weight, analysis::Weight>(b.after, b.before);
    case SortKey::image:
        return name(a, a.row.image) < name(b, b.row.image);
    case SortKey::application:
        return name(a, a.row.application) < name(b, b.row.application);
    case SortKey::symbol:
        return a.symbol < b.symbol;
    case SortKey::line:
        return std::tie(a.profile->functions()[a.row.place.file], a.row.place.line) <
               std::tie(b.profile->functions()[b.row.place.file], b.row.place.line);
    case SortKey::address:
        break;
    }
    return a.row.address < b.row.address;
}

std::vector<Change> sorted_changes(std::vector<Change> changes, const Request& request) {
    std::vector<SortKey> keys = request.sort;
    if (request.debug_info || std::ranges::count(keys, SortKey::line) > 0) {
        for (Change& change : changes) {
            add_first_lines(*change.profile, {&change.row, 1});
        }
    }
    keys.push_back(SortKey::sample);
    for (auto key = keys.rbegin(); key != keys.rend(); ++key) {
        std::ranges::stable_sort(
            changes, [&](const Change& a, const Change& b) { return precedes(*key, a, b); });
    }
    if (request.reverse) {
        std::ranges::reverse(changes);
    }
    return changes;
}

std::string relative_change(const Difference& difference, const Change& change) {
    const double was = percent(change.before, difference.before);
    const double shift = difference.shift(change);
    if (change.after.empty() || was == 0) {
        return change.after.empty() ? "---" : "+++";
    }
    const std::string size = format_percent(100 * std::abs(shift) / was);
    return shift == 0 ? size : (shift > 0 ? "+" : "-") + std::string(trim(size));
}

void write_differential_table(const Compared& compared, const Difference& difference, Output& out) {
    const Request& request = compared.request;
    TextLine line(request.style);
    if (request.style.header) {
        add_figure_titles(line, request, 1);
        line.field("diff %", kFigureWidth, Colour::bold);
        if (request.debug_info) {
            line.field("linenr info", kSourceWidth, Colour::bold);
        }
        add_name_titles(line, compared);
        line.end(out);
    }
    analysis::Weight so_far;
    for (const Change& change : sorted_changes(difference.changes, request)) {
        const bool is_gone = change.after.empty();
        so_far += change.after;
        if (request.show_address) {
            line.address(change.row.address);
        }
        line.count((is_gone ? change.before : change.after).samples);
        if (request.accumulated) {
            line.count(so_far.samples, kRunningCountWidth);
        }
        if (is_gone) {
            line.field("---", kPercentWidth);
        } else {
            line.share(percent(change.after, difference.after));
        }
        if (request.accumulated) {
            line.share(percent(so_far, difference.after), kRunningPercentWidth);
        }
        line.field(relative_change(difference, change), kFigureWidth);
        if (request.debug_info) {
            line.name(source_label(*change.profile, change.row.place, request.style), kSourceWidth);
        }
        add_change_names(line, compared, change);
        line.end(out);
    }
}

}  // namespace

Compared::Compared(analysis::Profile& before, analysis::Profile& after,
                   const analysis::Comparison& comparison, const Request& asked)
    : profiles{&before, &after},
      how(comparison),
      request(asked),
      differences(compare(before, after, how)),
      trust{assess(before), assess(after)} {
    for (Difference& difference : differences) {
        std::erase_if(difference.changes, [&](const Change& change) {
            return std::max(percent(change.before, difference.before),
                            percent(change.after, difference.after)) < request.threshold;
        });
    }
}

std::vector<analysis::TrustLine> Compared::trust_lines() const {
    std::vector<analysis::TrustLine> lines;
    std::vector<analysis::TrustLine> counts;  // The first line of each side.
    for (const size_t side : {0, 1}) {
        auto all = report::trust_lines(*profiles[side], trust[side], request.style);
        for (analysis::TrustLine& line : all) {
            line.text.insert(0, side == 0 ? "Before: " : "After:  ");
            if (&line == all.data() || line.is_warning || line.is_notice ||
                request.style.every_image) {
                lines.push_back(line);
            }
        }
        counts.push_back(all.front());
    }
    if (request.style.columns == 0 || request.style.every_image || lines.size() <= 3) {
        return lines;
    }
    counts.push_back(
        {fmt::format("--verbose shows {} more remarks on these profiles", lines.size() - 2), true});
    return counts;
}

std::string format_ratio(const Change& change) {
    return change.before.amount == 0 ? "new"
           : change.after.amount == 0
               ? "gone"
               : fmt::format("{:.2f}x", change.after.amount / change.before.amount);
}

std::string_view verdict_on(const Change& change) {
    return !change.significant ? "noise" : change.sigma > 0 ? "up" : "down";
}

std::string verdict_on(const Difference& difference, bool shares) {
    return shares ? fmt::format("marked shares rose by {:.1f} points", difference.cost)
           : difference.significant ? "that is beyond noise"
                                    : fmt::format("noise reaches {:.1f}%", difference.resolution);
}

std::string describe_totals(const Compared& compared, const Difference& difference) {
    const Event& event = compared.event_of(difference);
    const auto amount = [&](const analysis::Measured& total, size_t runs) {
        return (event.counts_nanoseconds() || event.off_cpu
                    ? format_duration(static_cast<Nanoseconds>(total.amount))
                    : fmt::format("{:.0f} events", total.amount)) +
               (runs > 1 ? fmt::format(" (mean of {})", runs) : "");
    };
    return fmt::format("{}: {} before, {} after ({:+.1f}%); {}", event.name,
                       amount(difference.before, difference.runs[0]),
                       amount(difference.after, difference.runs[1]), difference.percent_change(),
                       verdict_on(difference, compared.how.shares));
}

std::string describe_change(const Compared& compared, const Difference& difference,
                            const Change& change) {
    if (compared.how.shares) {
        return fmt::format("{}: {:.1f}% before, {:.1f}% after", name_with_file(change),
                           percent(change.before, difference.before),
                           percent(change.after, difference.after));
    }
    const Event& event = compared.event_of(difference);
    return fmt::format("{}: {} before, {} after ({})", name_with_file(change),
                       format_amount(event, change.before.amount),
                       format_amount(event, change.after.amount), format_ratio(change));
}

void write_changes(const Compared& compared, Output& out) {
    const Style& style = compared.request.style;
    if (compared.request.format == Format::json) {
        write_changes_json(compared, out);
    } else if (compared.request.format == Format::csv) {
        write_changes_csv(compared, out);
    } else {
        if (style.trust_in_header) {
            write_lines(compared.trust_lines(), style, out);
        }
        for (const Difference& difference : compared.differences) {
            write_change_table(compared, difference, out);
        }
    }
}

void write_differential(const Compared& compared, Output& out) {
    const Style& style = compared.request.style;
    if (style.trust_in_header) {
        write_lines(compared.trust_lines(), style, out);
    }
    for (const Difference& difference : compared.differences) {
        const Section section{.columns = {{.event = difference.event}}};
        write_lines(heading_lines(*compared.profiles[1], {&section, 1}, {},
                                  {.header = style.header, .trust_in_header = false}),
                    style, out);
        write_differential_table(compared, difference, out);
    }
}

}  // namespace dcprof::report
