// SPDX-License-Identifier: GPL-2.0-or-later
// Planting the buckets of one or two profiles in the page's trees.

#include "analysis/own_code.h"
#include "export/digits.h"
#include "export/page_data.h"

namespace dcprof::exports {
namespace {

constexpr uint32_t kNoSeries = UINT32_MAX;

/// The part of a bucket's stack that ends in Profile::leaf().
StackId own_stack(const analysis::Profile& profile, const analysis::Bucket& bucket) {
    StackId stack = bucket.stack;
    while (profile.catalog()[stack].location != profile.leaf(bucket)) {
        stack = profile.catalog()[stack].caller;
    }
    return stack;
}

}  // namespace

const analysis::Place& counted_place(const analysis::Profile& profile,
                                     const analysis::Bucket& bucket,
                                     std::span<const analysis::Place> places) {
    return profile.catalog()[bucket.event].off_cpu
               ? analysis::own_place(profile.functions(), places)
               : places.front();
}

PageStacks::PageStacks(const analysis::Profile& profile, const Settings& settings,
                       FlameFrames& frames)
    : settings_(settings), frames_(frames), series_of_bucket_(profile.buckets().size(), kNoSeries) {
    std::vector<Planted> planted;
    for (const FlameFrames::Part& part : frames.parts()) {
        plant(part, planted);
    }
    std::ranges::sort(planted, {}, &Planted::series);
    for (const auto& [series, bucket] : planted) {
        if (series_.empty() || series_.back() != series) {
            series_.push_back(series);
            weights_.emplace_back();
        }
        weights_.back() += (series.is_baseline ? *settings.compared->profiles[0] : profile)
                               .buckets()[bucket]
                               .weight;
        if (!series.is_baseline) {
            series_of_bucket_[bucket] = static_cast<uint32_t>(series_.size() - 1);
        }
    }
}

void PageStacks::plant(const FlameFrames::Part& part, std::vector<Planted>& planted) {
    analysis::Profile& profile = part.profile;
    const auto frame_of = [&](const Site& site) {
        has_inlined_ = has_inlined_ || site.inline_depth > 0;
        return part.frame_of(site);
    };
    std::array planters = {
        StackPlanter(trees_[kPlain], profile, {}, frame_of),
        StackPlanter(trees_[kInlined], profile, {settings_.inline_frames}, frame_of)};

    for (uint32_t position = 0; position < profile.buckets().size(); ++position) {
        const analysis::Bucket& bucket = profile.buckets()[position];
        if (bucket.event != part.event) {
            continue;
        }
        Series series{.task = settings_.compared != nullptr ? kNoTask : bucket.task,
                      .event = part.position,
                      .is_baseline = part.is_baseline};
        for (const size_t tree : {kPlain, kInlined}) {
            const auto root = frames_.root_for(bucket.task, trees_[tree]);
            series.leaves[tree] = planters[tree].plant(root, bucket.stack, bucket.end);
            series.owners[tree] =
                planters[tree].plant(root, own_stack(profile, bucket), bucket.end);
        }
        if (settings_.inline_frames) {
            const auto places = profile.functions().places_at(profile.leaf(bucket));
            for (auto steps = &counted_place(profile, bucket, places) - places.data(); steps > 0;
                 --steps) {
                series.owners[kInlined] = trees_[kInlined].parent(series.owners[kInlined]);
            }
        }
        planted.push_back({series, position});
    }
}

std::optional<uint32_t> PageStacks::series_of(size_t bucket) const {
    const uint32_t series = series_of_bucket_[bucket];
    return series == kNoSeries ? std::nullopt : std::optional(series);
}

/// The nodes depth first: for each how many levels it lies above the next one down, and its frame.
/// Then for each series its leaf in that order, and how far before that its owner comes.
void PageStacks::write_tree(Json& json, size_t tree) const {
    const StackTree& nodes = trees_[tree];
    std::vector<uint32_t> places(nodes.size());
    json.field("size", nodes.size());
    Digits::write(json.key("nodes"), [&](Digits& digits) {
        uint32_t place = 0;
        uint32_t next_depth = 0;
        for (const auto [node, depth] : nodes.preorder(frames_.names())) {
            places[node] = ++place;
            digits << next_depth - depth << nodes.frame(node);
            next_depth = depth + 1;
        }
    });
    Digits::write(json.key("leaves"), [&](Digits& digits) {
        uint64_t previous = 0;
        for (const Series& series : series_) {
            const uint32_t leaf = places[series.leaves[tree]];
            digits.difference(leaf, std::exchange(previous, leaf))
                << leaf - places[series.owners[tree]];
        }
    });
}

void PageStacks::write(Json& json) const {
    json.field("seriesCount", series_.size()).field("names", frames_.names());
    json.key("frames").array(frames_.all(), [&](const FlameFrame& frame) {
        if (frame.language != nullptr) {
            json.tuple(frame.language->name(), int{frame.inlined}, frame.image, frame.short_name,
                       frame.language_colour());
        } else {
            json.tuple(name_of(frame.kind), int{frame.inlined}, frame.image, frame.short_name);
        }
    });
    Digits::write(json.key("series"), [&](Digits& digits) {
        uint64_t mean_period = 0;  // Of the series before.
        for (size_t number = 0; number < series_.size(); ++number) {
            const Series& series = series_[number];
            const auto [period, samples] = weights_[number];
            digits << index_of(series.task) << 2 * series.event + (series.is_baseline ? 1 : 0)
                   << samples;
            digits.difference(period, std::exchange(mean_period, period / samples) * samples);
        }
    });
    json.key("trees").tuple([&] {
        for (size_t tree = 0; tree < trees(); ++tree) {
            json.object([&] { write_tree(json, tree); });
        }
    });
}

}  // namespace dcprof::exports
