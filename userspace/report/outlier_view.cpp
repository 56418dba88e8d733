// SPDX-License-Identifier: GPL-2.0-or-later
// report --unlike, in every format.
#include "analysis/outliers.h"
#include "report/formats.h"
#include "report/record.h"
#include "report/text_line.h"

namespace dcprof::report {
namespace {

using analysis::Outlier;

class OutlierView {
public:
    OutlierView(analysis::Profile& profile, const Request& request)
        : profile_(profile), style_(request.style), key_(request.unlike), meter_(profile) {
        for (const analysis::Column& column : make_columns(profile)) {
            if (!column.total.empty()) {
                events_.emplace_back(column.event, find_outliers(profile, column, key_));
            }
        }
    }

    void as_json(Output& out) const {
        Json json(out);
        Record record(json);
        json.object([&] {
            add_trust(json, profile_, assess(profile_));
            json.key("events").objects(events_, [&](const auto& event) {
                json.field("name", profile_.catalog()[event.first].name);
                json.key("rows").objects(
                    event.second, [&](const Outlier& group) { fill(record, event.first, group); });
            });
        });
    }

    void as_csv(Output& out) const {
        bool needs_keys = style_.header;
        for (const auto& [event, groups] : events_) {
            for (const Outlier& group : groups) {
                Record record;
                fill(record.field("event", profile_.catalog()[event].name), event, group);
                if (std::exchange(needs_keys, false)) {
                    out.print("{}\n", record.keys());
                }
                out.print("{}\n", record.values());
            }
        }
    }

    void as_text(Output& out) const {
        write_lines(heading_lines(profile_, {}, assess(profile_), style_), style_, out);
        TextLine line(style_);
        for (const auto& [event, groups] : events_) {
            if (style_.header) {
                line.name(fmt::format("{}: {} of {} are unlike the rest (*)",
                                      profile_.catalog()[event].name,
                                      std::ranges::count(groups, true, &Outlier::significant),
                                      groups.size()))
                    .end(out);
                line.indent(2).name(key_, kNameWidth, Colour::bold);
                for (const char* title : {"samples", "cores", "%", "usual %", "sigma"}) {
                    line.field(title, kCountWidth, Colour::bold);
                }
                line.field("most in excess", 0, Colour::bold).end(out);
            }
            for (const Outlier& group : groups) {
                line.field(group.significant ? "*" : " ", 2, Colour::red);
                line.name(group.value.empty() ? "-" : group.value, kNameWidth);
                line.count(group.weight.samples);
                line.field(format_figure(meter_.of(event, group.weight).cores), kCountWidth);
                for (const double figure : {group.percent, group.usual_percent, group.sigma}) {
                    line.field(format_figure(figure), kCountWidth);
                }
                line.name(profile_.functions()[group.function].name).end(out);
            }
        }
    }

private:
    void fill(Record& record, EventId event, const Outlier& group) const {
        const analysis::Function& function = profile_.functions()[group.function];
        record.field("label:" + key_, group.value).field("significant", group.significant);
        record.weight(group.weight, profile_.total(event)).cpu(meter_.of(event, group.weight));
        record.field("image", group.function == analysis::kNoFunction
                                  ? ""
                                  : image_label(profile_, function.image, style_));
        record.field("symbol", function.name).field("symbol_percent", group.percent);
        record.field("usual_percent", group.usual_percent).field("sigma", group.sigma);
    }

    analysis::Profile& profile_;
    const Style& style_;
    const std::string& key_;
    analysis::CpuMeter meter_;
    std::vector<std::pair<EventId, std::vector<Outlier>>> events_;
};

}  // namespace

void write_outliers(analysis::Profile& profile, const Request& request, Output& out) {
    const OutlierView view(profile, request);
    request.format == Format::json  ? view.as_json(out)
    : request.format == Format::csv ? view.as_csv(out)
                                    : view.as_text(out);
}

}  // namespace dcprof::report
