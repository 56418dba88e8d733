// SPDX-License-Identifier: GPL-2.0-or-later
// A flame graph as a plain picture, without a script: each box has its figures as a tooltip.
#include <array>
#include <cmath>

#include "analysis/trust.h"
#include "base/quoting.h"
#include "export/flame_frames.h"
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
/// With more boxes, towers are drawn as one box, the narrowest first.
constexpr size_t kMostBoxes = 20'000;
constexpr size_t kLongestTooltipName = 300;
/// Two shares differ if they are so many standard errors apart.
constexpr double kNoiseErrors = 3;

// As in page/page.css. The first are in the order of FlameKind.
constexpr std::array<uint32_t, 7> kKindColours = {0xdde1e8, 0xf7b964, 0x93d3a8, 0x94bdf2,
                                                  0xc9aef0, 0xd2d0c8, 0xf2a3a0};
constexpr std::array<uint32_t, kLanguageColours> kColoursOfLanguages = {
    0xf3e27a, 0xf4a9c4, 0xb4b8f5, 0x8fdde0, 0xe0b48f, 0xc6e37f};
constexpr uint32_t kSameColour = 0xe6e8ec;
constexpr uint32_t kMoreColour = 0xf2766b;
constexpr uint32_t kLessColour = 0x62a0f2;
constexpr uint32_t kWhite = 0xffffff;

struct SampledShare {
    double share = 0;
    uint64_t samples = 0;  ///< Of the whole profile.
};

bool differ_beyond_noise(SampledShare a, SampledShare b) {
    constexpr double kRounding = 1e-9;
    if (a.samples == 0 || b.samples == 0) {
        return false;
    }
    const auto of_a = static_cast<double>(a.samples);
    const auto of_b = static_cast<double>(b.samples);
    const double pooled = (a.share * of_a + b.share * of_b) / (of_a + of_b);
    const double error = std::sqrt(pooled * (1 - pooled) * (1 / of_a + 1 / of_b));
    return std::abs(a.share - b.share) > kNoiseErrors * error + kRounding;
}

uint32_t mix_colours(uint32_t from, uint32_t to, double part) {
    uint32_t mixed = 0;
    for (const int shift : {0, 8, 16}) {
        mixed |= std::lround(std::lerp(from >> shift & 0xff, to >> shift & 0xff, part)) << shift;
    }
    return mixed;
}

size_t letters_in(double width) {
    return static_cast<size_t>(std::max(0.0, (width - 2 * kTextMargin) / kLetterWidth));
}

/// At most `room` characters, without cutting one in two.
std::string fitted_text(std::string_view text, size_t room) {
    if (room < 3) {
        return "";
    }
    size_t characters = 0;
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

struct FlameBox {
    StackTree::Node node = StackTree::kRoot;
    uint32_t row = 0;
    double x = kPictureMargin;
    double width = kPictureWidth - 2 * kPictureMargin;
    uint32_t rows = 1;  ///< More if it stands for the tower above it too.
};

/// A tower is boxes on top of each other that look equally wide. `boxes` are depth first.
void merge_towers(std::vector<FlameBox>& boxes, double widest) {
    size_t last = 0;
    for (size_t index = 1; index < boxes.size(); ++index) {
        const FlameBox box = boxes[index];
        FlameBox& below = boxes[last];
        if (below.width <= widest && box.row == below.row + below.rows &&
            below.width - box.width < kNarrowestBox / 2) {
            below.rows += box.rows;
        } else {
            boxes[++last] = box;
        }
    }
    boxes.resize(last + 1);
}

class SvgWriter {
public:
    SvgWriter(analysis::Profile& profile, const Settings& settings, Output& out)
        : profile_(profile), settings_(settings), out_(out), frames_(profile, settings) {
        for (const FlameFrames::Part& part : frames_.parts()) {
            StackPlanter planter(tree_, part.profile, {settings.inline_frames}, part.frame_of);
            std::vector<analysis::Weight>& own = part.is_baseline ? before_ : now_;
            for (const analysis::Bucket& bucket : part.profile.buckets()) {
                if (bucket.event == part.event) {
                    const auto leaf = planter.plant(frames_.root_for(bucket.task, tree_),
                                                    bucket.stack, bucket.end);
                    own.resize(tree_.size());
                    own[leaf] += bucket.weight;
                }
            }
        }
        now_ = tree_.add_up(std::move(now_));
        before_ = tree_.add_up(std::move(before_));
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
    FlameFrames frames_;
    StackTree tree_;
    std::vector<analysis::Weight> now_;  ///< The total of each node, as is the next.
    std::vector<analysis::Weight> before_;
};

std::vector<FlameBox> SvgWriter::lay_out() const {
    std::vector<FlameBox> boxes(1);
    std::vector<double> next_x{kPictureMargin};  // By depth.
    for (const auto [node, depth] : tree_.preorder(frames_.names())) {
        const FlameBox box{node, depth + 1, next_x[depth],
                           share(now_, node).share * boxes.front().width};
        next_x.resize(depth + 1);
        next_x.back() += box.width;
        next_x.push_back(box.x);
        if (box.width >= kNarrowestBox) {
            boxes.push_back(box);
        }
    }
    for (int widest = 4; boxes.size() > kMostBoxes && widest < 2 * kPictureWidth; widest *= 2) {
        merge_towers(boxes, widest);
    }
    return boxes;
}

uint32_t SvgWriter::colour(StackTree::Node node) const {
    if (settings_.compared != nullptr) {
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
    const uint32_t number = tree_.frame(node);
    const FlameFrame& frame = frames_.all()[number];
    const double shade = (frame.inlined ? 0.35 : 0) + 0.2 * std::fmod(number * 0.618, 1);
    return mix_colours(frame.language != nullptr ? kColoursOfLanguages[frame.language_colour()]
                                                 : kKindColours[index_of(frame.kind)],
                       kWhite, shade);
}

void SvgWriter::write_box(const FlameBox& box, double y) {
    const auto name_in = [&](size_t room) {
        if (box.node == StackTree::kRoot) {
            return std::string("all");
        }
        const uint32_t frame = tree_.frame(box.node);
        const std::string& name = frames_.names()[frame];
        const std::string& shorter = frames_.all()[frame].short_name;
        return fitted_text(name.size() <= room || shorter.empty() ? name : shorter, room);
    };
    const std::string above =
        box.rows == 1 ? "" : fmt::format(", and {} more above it", box.rows - 1);
    const std::string before =
        settings_.compared == nullptr
            ? ""
            : fmt::format("; {:.2f}% before", 100 * share(before_, box.node).share);
    out_.print("<g><title>{} ({} samples, {:.2f}%{}){}</title>",
               xml_text(name_in(kLongestTooltipName)), now_[box.node].samples,
               100 * share(now_, box.node).share, before, above);
    out_.print(R"(<rect x="{:.1f}" y="{}" width="{:.1f}" height="{}" fill="#{:06x}"/>)", box.x,
               y - (box.rows - 1) * kRowHeight, box.width - (box.width > 3 ? 0.7 : 0),
               box.rows * kRowHeight - 1, colour(box.node));
    if (const std::string text = name_in(letters_in(box.width)); !text.empty()) {
        out_.print(R"(<text x="{:.1f}" y="{}">{}</text>)", box.x + kTextMargin, y + kRowHeight - 5,
                   xml_text(text));
    }
    out_.write("</g>\n");
}

void SvgWriter::write() {
    const std::vector<FlameBox> boxes = lay_out();
    uint32_t rows = 0;
    for (const FlameBox& box : boxes) {
        rows = std::max(rows, box.row + box.rows);
    }
    const double floor = kHeadingHeight + rows * kRowHeight;
    out_.print(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
        R"(font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="11" )"
        "fill=\"#1b1f24\">\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n",
        kPictureWidth, floor + kPictureMargin);

    constexpr double kTitleScale = 15.0 / 11;
    const std::string counts = describe(analysis::assess(profile_), profile_, 0).front().text;
    out_.print(
        "<text x=\"{}\" y=\"22\" font-size=\"15\" font-weight=\"bold\">{}</text>\n", kPictureMargin,
        xml_text(fitted_text(settings_.title, letters_in(boxes.front().width / kTitleScale))));
    out_.print("<text x=\"{}\" y=\"40\" fill=\"#5d6672\">{}, {}. {}.{}</text>\n", kPictureMargin,
               xml_text(event_names(profile_.catalog(), settings_.events)), time_of(profile_),
               xml_text(counts),
               settings_.compared == nullptr
                   ? ""
                   : " Red grew in share, blue shrank, grey is within noise.");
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
