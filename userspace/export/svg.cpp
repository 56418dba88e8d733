// SPDX-License-Identifier: GPL-2.0-or-later
// A flame graph as a plain picture, without a script: each box has its figures as a tooltip.
#include <array>
#include <cmath>

#include "analysis/trust.h"
#include "base/quoting.h"
#include "export/flame_tree.h"
#include "export/formats.h"

namespace dcprof::exports {
namespace {

constexpr double kPictureWidth = 1200;
constexpr double kPictureMargin = 10;
constexpr double kHeadingHeight = 56;
constexpr double kRowHeight = 16;
constexpr double kNarrowestBox = 0.2;
constexpr double kLetterWidth = 6.7;  ///< Of a monospace font of 11 pixels.
constexpr double kTextMargin = 3;

// As in page/page.css. The first are in the order of FlameKind.
constexpr std::array<uint32_t, 7> kKindColours = {0xdde1e8, 0xf7b964, 0x93d3a8, 0x94bdf2,
                                                  0xc9aef0, 0xd2d0c8, 0xf2a3a0};
constexpr uint32_t kSameColour = 0xe6e8ec;
constexpr uint32_t kMoreColour = 0xf2766b;
constexpr uint32_t kLessColour = 0x62a0f2;
constexpr uint32_t kWhite = 0xffffff;

uint32_t mix_colours(uint32_t from, uint32_t to, double part) {
    uint32_t mixed = 0;
    for (const int shift : {0, 8, 16}) {
        mixed |= std::lround(std::lerp(from >> shift & 0xff, to >> shift & 0xff, part)) << shift;
    }
    return mixed;
}

/// As many characters as fit, without cutting one in two.
std::string fitted_text(std::string_view text, double width) {
    const auto room = static_cast<int>((width - 2 * kTextMargin) / kLetterWidth);
    if (room < 3) {
        return "";
    }
    int characters = 0;
    size_t last_start = 0;
    for (size_t at = 0; at < text.size(); ++at) {
        if ((text[at] & 0xc0) != 0x80) {
            if (++characters > room) {
                return std::string(text.substr(0, last_start)) + "…";
            }
            last_start = at;
        }
    }
    return std::string(text);
}

/// The total of each node.
std::vector<analysis::Weight> weigh_nodes(FlameTree& flames, const analysis::Profile& profile,
                                          const std::vector<EventId>& events) {
    std::vector<analysis::Weight> totals;
    for (const analysis::Bucket& bucket : profile.buckets()) {
        if (std::ranges::count(events, bucket.event) > 0) {
            const auto leaf = flames.leaf(profile, bucket.task, bucket.stack, bucket.end);
            totals.resize(flames.tree().size());
            totals[leaf] += bucket.weight;
        }
    }
    return flames.tree().add_up(std::move(totals));
}

struct FlameBox {
    StackTree::Node node = StackTree::kRoot;
    uint32_t row = 0;
    double x = kPictureMargin;
    double width = kPictureWidth - 2 * kPictureMargin;
};

class SvgWriter {
public:
    SvgWriter(analysis::Profile& profile, const Settings& settings, Output& out)
        : profile_(profile),
          settings_(settings),
          out_(out),
          flames_(profile, settings.baseline, settings.inline_frames),
          now_(weigh_nodes(flames_, profile, settings.events)) {
        if (settings.baseline != nullptr) {
            before_ = weigh_nodes(flames_, *settings.baseline, settings.baseline_events);
        }
        now_.resize(flames_.tree().size());
        before_.resize(flames_.tree().size());
    }

    void write();

private:
    SampledShare share(const std::vector<analysis::Weight>& totals, StackTree::Node node) const {
        return {analysis::percent(settings_.count(totals[node]), settings_.count(totals[0])) / 100,
                totals[0].samples};
    }
    std::vector<FlameBox> lay_out() const;
    uint32_t colour(StackTree::Node node) const;
    void write_box(const FlameBox& box, double y);

    analysis::Profile& profile_;
    const Settings& settings_;
    Output& out_;
    FlameTree flames_;
    std::vector<analysis::Weight> now_;
    std::vector<analysis::Weight> before_;
};

std::vector<FlameBox> SvgWriter::lay_out() const {
    std::vector<FlameBox> boxes(1);
    std::vector<double> next_x{kPictureMargin};  // By depth.
    for (const auto [node, depth] : flames_.tree().preorder(flames_.names())) {
        const FlameBox box{node, depth + 1, next_x[depth],
                           share(now_, node).share * boxes.front().width};
        next_x.resize(depth + 1);
        next_x.back() += box.width;
        next_x.push_back(box.x);
        if (box.width >= kNarrowestBox) {
            boxes.push_back(box);
        }
    }
    return boxes;
}

uint32_t SvgWriter::colour(StackTree::Node node) const {
    if (settings_.baseline != nullptr) {
        const SampledShare now = share(now_, node);
        const SampledShare before = share(before_, node);
        if (!differ_beyond_noise(now, before)) {
            return kSameColour;
        }
        const double strength =
            std::abs(now.share - before.share) / std::max(now.share, before.share);
        return mix_colours(kSameColour, now.share > before.share ? kMoreColour : kLessColour,
                           0.25 + 0.75 * strength);
    }
    if (node == StackTree::kRoot) {
        return kKindColours[index_of(FlameKind::thread)];
    }
    const uint32_t number = flames_.tree().frame(node);
    const FlameFrame& frame = flames_.frames()[number];
    const double shade = (frame.inlined ? 0.35 : 0) + 0.2 * std::fmod(number * 0.618, 1);
    return mix_colours(kKindColours[index_of(frame.kind)], kWhite, shade);
}

void SvgWriter::write_box(const FlameBox& box, double y) {
    const std::string name =
        box.node == StackTree::kRoot ? "all" : flames_.names()[flames_.tree().frame(box.node)];
    const std::string before =
        settings_.baseline == nullptr
            ? ""
            : fmt::format("; {:.2f}% before", 100 * share(before_, box.node).share);
    out_.print("<g><title>{} ({} samples, {:.2f}%{})</title>", xml_text(name),
               now_[box.node].samples, 100 * share(now_, box.node).share, before);
    out_.print(R"(<rect x="{:.1f}" y="{}" width="{:.1f}" height="{}" fill="#{:06x}"/>)", box.x, y,
               box.width - (box.width > 3 ? 0.7 : 0), kRowHeight - 1, colour(box.node));
    if (const std::string text = fitted_text(name, box.width); !text.empty()) {
        out_.print(R"(<text x="{:.1f}" y="{}">{}</text>)", box.x + kTextMargin, y + kRowHeight - 5,
                   xml_text(text));
    }
    out_.write("</g>\n");
}

void SvgWriter::write() {
    const std::vector<FlameBox> boxes = lay_out();
    const uint32_t rows = std::ranges::max(boxes, {}, &FlameBox::row).row + 1;
    const double floor = kHeadingHeight + rows * kRowHeight;
    out_.print(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
        R"(font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="11" )"
        "fill=\"#1b1f24\">\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n",
        kPictureWidth, floor + kPictureMargin);

    constexpr double kTitleScale = 15.0 / 11;
    const std::string counts = describe(analysis::assess(profile_), profile_, 0).front().text;
    out_.print("<text x=\"{}\" y=\"22\" font-size=\"15\" font-weight=\"bold\">{}</text>\n",
               kPictureMargin,
               xml_text(fitted_text(settings_.title, boxes.front().width / kTitleScale)));
    out_.print(
        "<text x=\"{}\" y=\"40\" fill=\"#5d6672\">{}, {}. {}.{}</text>\n", kPictureMargin,
        xml_text(event_names(profile_.catalog(), settings_.events)), time_of(profile_),
        xml_text(counts),
        settings_.baseline == nullptr ? "" : " Red grew, blue shrank, grey is within noise.");
    for (const FlameBox& box : boxes) {
        write_box(box, floor - (box.row + 1) * kRowHeight);
    }
    out_.write("</svg>\n");
}

}  // namespace

void write_svg(analysis::Profile& profile, const Settings& settings, Output& out) {
    SvgWriter(profile, settings, out).write();
}

}  // namespace dcprof::exports
