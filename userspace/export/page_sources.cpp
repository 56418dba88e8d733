// SPDX-License-Identifier: GPL-2.0-or-later
// Adding samples up by function and line, and reading the code around those lines.
#include <cmath>
#include <map>
#include <set>

#include "export/page_data.h"
#include "report/listing.h"

namespace dcprof::exports {
namespace {

constexpr size_t kFunctionsWithSource = 50;
constexpr uint32_t kLinesOfContext = 4;

/// The samples that were taken in one function, by their line.
struct HotLines {
    uint32_t event = 0;  ///< Its position in Settings::events.
    uint32_t frame = 0;
    analysis::Weight total;
    Nanoseconds built = 0;
    std::map<analysis::SourceFileId, std::map<uint32_t, analysis::Weight>> files;
};

/// The event and the frame; the path of the file with most of its samples, a remark, and [line,
/// percent, text] rows.
void write_source(const analysis::Profile& profile, const Settings& settings, const HotLines& hot,
                  Json& json) {
    const auto& [file, lines] = *std::ranges::max_element(hot.files, {}, [](const auto& entry) {
        analysis::Weight sum;
        for (const auto& line : entry.second) {
            sum += line.second;
        }
        return sum;
    });
    const std::string& path = profile.functions()[file];
    const analysis::SourceText source =
        settings.disclosure.source
            ? analysis::read_source(path)
            : analysis::SourceText{.problem =
                                       "shares by line; export with --source to see the code"};
    std::set<uint32_t> sampled;
    for (const auto& entry : lines) {
        sampled.insert(entry.first);
    }
    const auto write_line = [&, &lines = lines](uint32_t line) {
        const double share = lines.contains(line) ? percent(lines.at(line), hot.total) : 0;
        json.tuple(line, std::round(100 * share) / 100, report::line_without_tabs(source, line));
    };
    const std::string remark =
        !source.lines.empty() && source.is_newer_than(hot.built)
            ? "it is newer than the binary, so its lines may not be those that ran"
            : source.problem;
    json.tuple(hot.event, hot.frame, path, remark, [&] {
        json.array(report::lines_around(source, sampled, kLinesOfContext), write_line);
    });
}

std::vector<HotLines> hottest_functions(analysis::Profile& profile, const Settings& settings,
                                        const PageStacks& stacks, size_t tree) {
    std::map<std::pair<uint32_t, uint32_t>, HotLines> by_frame;
    for (size_t position = 0; position < profile.buckets().size(); ++position) {
        const std::optional<uint32_t> series = stacks.series_of(position);
        if (!series) {
            continue;
        }
        const analysis::Bucket& bucket = profile.buckets()[position];
        const auto places = profile.functions().places_at(profile.leaf(bucket));
        const analysis::Place place =
            tree == PageStacks::kInlined ? counted_place(profile, bucket, places) : places.back();
        const std::pair key(stacks[*series].event, stacks.owner_frame(tree, *series));
        HotLines& hot = by_frame[key];
        std::tie(hot.event, hot.frame) = key;
        hot.total += bucket.weight;
        hot.built = profile.catalog()[profile.image_of(bucket)].modified;
        if (place.line != 0) {
            hot.files[place.file][place.line] += bucket.weight;
        }
    }
    std::vector<HotLines> hottest;
    for (auto& entry : by_frame) {
        if (!entry.second.files.empty()) {
            hottest.push_back(std::move(entry.second));
        }
    }
    std::ranges::stable_sort(hottest, std::greater(), [&](const HotLines& hot) {
        return analysis::percent(hot.total, profile.total(settings.events[hot.event]));
    });
    hottest.resize(std::min(hottest.size(), kFunctionsWithSource));
    return hottest;
}

}  // namespace

void write_page_sources(analysis::Profile& profile, const Settings& settings,
                        const PageStacks& stacks, Json& json) {
    json.key("sources").tuple([&] {
        for (size_t tree = 0; tree < stacks.trees(); ++tree) {
            json.array(hottest_functions(profile, settings, stacks, tree),
                       [&](const HotLines& hot) { write_source(profile, settings, hot, json); });
        }
    });
}

}  // namespace dcprof::exports
