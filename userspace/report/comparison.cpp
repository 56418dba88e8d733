// SPDX-License-Identifier: GPL-2.0-or-later
// Laying out the changes between two profiles.
#include "report/comparison.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/text.h"
#include "report/record.h"
#include "report/text_line.h"

namespace dcprof::report {
namespace {

using analysis::Change;
using analysis::Difference;
using analysis::SortKey;

constexpr size_t kFigureWidth = 10;

std::string name_with_file(const Change& change) {
    return change.file.empty() ? change.symbol : fmt::format("{} ({})", change.symbol, change.file);
}

const Event& event_of(const Compared& compared, const Difference& difference) {
    return compared.profiles[1]->catalog()[difference.event];
}

std::string_view verdict_on(const Change& change) {
    return !change.significant ? "noise" : change.sigma > 0 ? "up" : "down";
}

void add_change_names(TextLine& line, const Compared& compared, const Change& change) {
    const Style& style = compared.request.style;
    line.name(image_label(*change.profile, change.row.image, style), kNameWidth);
    if (compared.how.by_application) {
        line.name(image_label(*change.profile, change.row.application, style), kNameWidth);
    }
    line.name(name_with_file(change));
}

void add_name_titles(TextLine& line, const Compared& compared) {
    line.field("image name", kNameWidth, Colour::bold);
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

std::string format_ratio(const Change& change) {
    return change.before.amount == 0 ? "new"
           : change.after.amount == 0
               ? "gone"
               : fmt::format("{:.2f}x", change.after.amount / change.before.amount);
}

std::string describe_totals(const Compared& compared, const Difference& difference) {
    const Event& event = event_of(compared, difference);
    const auto amount = [&](const analysis::Measured& total, size_t runs) {
        return (event.counts_nanoseconds() || event.off_cpu
                    ? format_duration(static_cast<Nanoseconds>(total.amount))
                    : fmt::format("{:.0f} events", total.amount)) +
               (runs > 1 ? fmt::format(" (mean of {})", runs) : "");
    };
    const std::string verdict =
        compared.how.shares ? fmt::format("marked shares rose by {:.1f} points", difference.cost)
        : difference.significant ? "that is beyond noise"
                                 : fmt::format("noise reaches {:.1f}%", difference.resolution);
    return fmt::format("{}: {} before, {} after ({:+.1f}%); {}", event.name,
                       amount(difference.before, difference.runs[0]),
                       amount(difference.after, difference.runs[1]), difference.percent_change(),
                       verdict);
}

void write_change_table(const Compared& compared, const Difference& difference, Output& out) {
    const Style& style = compared.request.style;
    const bool shares = compared.how.shares;
    TextLine line(style);
    if (style.header) {
        line.name(describe_totals(compared, difference)).end(out);
        for (const char* title :
             {"before", "%", "after", "%", shares ? "change" : "ratio", "verdict"}) {
            line.field(title, kFigureWidth, Colour::bold);
        }
        add_name_titles(line, compared);
        line.end(out);
    }
    const auto add_side = [&](const analysis::Measured& part, const analysis::Weight& whole) {
        line.field(shares ? std::to_string(part.samples)
                          : format_amount(event_of(compared, difference), part.amount),
                   kFigureWidth);
        line.field(format_percent(percent(part, whole)), kFigureWidth);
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
        record.text("event", event_of(compared, difference).name);
    }
    if (compared.how.by_application) {
        record.text("application",
                    image_label(*change.profile, change.row.application, request.style));
    }
    record.text("image", image_label(*change.profile, change.row.image, request.style))
        .text("symbol", change.symbol)
        .weight(change.before, difference.before, "before_")
        .weight(change.after, difference.after, "after_")
        .real("change", difference.shift(change))
        .real("sigma", change.sigma)
        .truth("significant", change.significant)
        .real("cost", change.cost)
        .real("before_amount", change.before.amount)
        .real("after_amount", change.after.amount);
    record.real("ratio", change.after.amount / change.before.amount);
    return record.text("file", change.file);
}

void write_changes_json(const Compared& compared, Output& out) {
    Json json(out);
    const auto add_event = [&](const Difference& difference) {
        Record(json)
            .text("name", event_of(compared, difference).name)
            .number("before_samples", difference.before.samples)
            .number("before_period", difference.before.period)
            .number("after_samples", difference.after.samples)
            .number("after_period", difference.after.period)
            .number("before_runs", difference.runs[0])
            .number("after_runs", difference.runs[1])
            .real("before_amount", difference.before.amount)
            .real("after_amount", difference.after.amount)
            .real("ratio", difference.after.amount / difference.before.amount)
            .truth("significant", difference.significant)
            .real("cost", difference.cost)
            .real("resolution", difference.resolution);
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

class DifferentialLayout {
public:
    DifferentialLayout(const Compared& compared, const Difference& difference, Output& out)
        : compared_(compared),
          request_(compared.request),
          difference_(difference),
          out_(out),
          line_(request_.style) {}

    void write() {
        std::vector<Change> changes = difference_.changes;
        std::vector<SortKey> keys = request_.sort;
        if (request_.debug_info || std::ranges::count(keys, SortKey::line) > 0) {
            for (Change& change : changes) {
                add_first_lines(*change.profile, {&change.row, 1});
            }
        }
        keys.push_back(SortKey::sample);
        for (auto key = keys.rbegin(); key != keys.rend(); ++key) {
            std::ranges::stable_sort(
                changes, [&](const Change& a, const Change& b) { return precedes(*key, a, b); });
        }
        if (request_.reverse) {
            std::ranges::reverse(changes);
        }
        if (request_.style.header) {
            write_titles();
        }
        for (const Change& change : changes) {
            write_row(change);
        }
    }

private:
    static constexpr size_t kChangeWidth = 10;

    std::string source_of(const Change& change) const {
        return source_label(*change.profile, change.row.place, request_.style);
    }

    bool precedes(SortKey key, const Change& a, const Change& b) const {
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

    void write_titles() {
        add_figure_titles(line_, request_, 1);
        line_.field("diff %", kChangeWidth, Colour::bold);
        if (request_.debug_info) {
            line_.field("linenr info", kSourceWidth, Colour::bold);
        }
        add_name_titles(line_, compared_);
        line_.end(out_);
    }

    std::string relative_change(const Change& change) const {
        const double was = percent(change.before, difference_.before);
        const double shift = difference_.shift(change);
        if (change.after.empty() || was == 0) {
            return change.after.empty() ? "---" : "+++";
        }
        const std::string size = format_percent(100 * std::abs(shift) / was);
        return shift == 0 ? size : (shift > 0 ? "+" : "-") + std::string(trim(size));
    }

    void write_row(const Change& change) {
        const bool is_gone = change.after.empty();
        so_far_ += change.after;
        if (request_.show_address) {
            line_.address(change.row.address);
        }
        line_.count((is_gone ? change.before : change.after).samples);
        if (request_.accumulated) {
            line_.count(so_far_.samples, kRunningCountWidth);
        }
        if (is_gone) {
            line_.field("---", kPercentWidth);
        } else {
            line_.share(percent(change.after, difference_.after));
        }
        if (request_.accumulated) {
            line_.share(percent(so_far_, difference_.after), kRunningPercentWidth);
        }
        line_.field(relative_change(change), kChangeWidth);
        if (request_.debug_info) {
            line_.name(source_of(change), kSourceWidth);
        }
        add_change_names(line_, compared_, change);
        line_.end(out_);
    }

    const Compared& compared_;
    const Request& request_;
    const Difference& difference_;
    Output& out_;
    TextLine line_;
    analysis::Weight so_far_;
};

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
    for (size_t side = 0; side < profiles.size(); ++side) {
        const auto all = report::trust_lines(*profiles[side], trust[side], request.style);
        for (const analysis::TrustLine& line : all) {
            if (&line == all.data() || line.is_warning || line.is_notice ||
                request.style.every_image) {
                lines.push_back(
                    {(side == 0 ? "Before: " : "After:  ") + line.text, line.is_warning});
            }
        }
    }
    return lines;
}

std::string describe_change(const Compared& compared, const Difference& difference,
                            const Change& change) {
    if (compared.how.shares) {
        return fmt::format("{}: {:.1f}% before, {:.1f}% after", name_with_file(change),
                           percent(change.before, difference.before),
                           percent(change.after, difference.after));
    }
    const Event& event = event_of(compared, difference);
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
        DifferentialLayout(compared, difference, out).write();
    }
}

}  // namespace dcprof::report
