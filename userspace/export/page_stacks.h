// SPDX-License-Identifier: GPL-2.0-or-later
// The stacks of the page: a tree of them without inlined functions and one with, and what was
// sampled at their nodes. page/tree.js and page/recording.js read what is written here.
#pragma once

#include <array>
#include <vector>

#include "base/json.h"
#include "export/flame_tree.h"

namespace dcprof::exports {

/// Of the places at Profile::leaf(), the one that `report -l --inline` counts a bucket for.
const analysis::Place& counted_place(const analysis::Profile& profile,
                                     const analysis::Bucket& bucket,
                                     std::span<const analysis::Place> places);

class PageStacks {
public:
    static constexpr size_t kPlain = 0;
    static constexpr size_t kInlined = 1;

    /// The samples that the page need not tell apart, other than by time.
    struct Series {
        std::array<StackTree::Node, 2> leaves{};  ///< In each tree.
        /// The node whose function has them as its own: the leaf, or one above it for a wait.
        std::array<StackTree::Node, 2> owners{};
        TaskId task = kNoTask;  ///< None in a comparison.
        uint32_t event = 0;     ///< Its position in Settings::events.
        bool is_baseline = false;

        auto operator<=>(const Series&) const = default;
    };

    PageStacks(analysis::Profile& profile, const Settings& settings);

    /// 1 unless a stack has an inlined function.
    size_t trees() const { return has_inlined_ ? 2 : 1; }
    size_t size() const { return series_.size(); }
    const Series& operator[](uint32_t number) const { return series_[number]; }
    const analysis::Weight& weight(uint32_t number) const { return weights_[number]; }
    /// By the position of a bucket in the profile, not in the baseline. Empty for a bucket of an
    /// event that is not shown.
    std::optional<uint32_t> series_of(size_t bucket) const;
    uint32_t owner_frame(size_t tree, uint32_t series) const {
        return trees_[tree].frame(series_[series].owners[tree]);
    }
    /// The frame of a row of `dcprof diff`.
    uint32_t frame_of(const analysis::Difference& difference, const analysis::Change& change);

    /// The fields for the frames, the series and the trees.
    void write(Json& json) const;

private:
    struct Planted {
        Series series;
        uint32_t bucket = 0;
    };

    void plant(size_t side, uint32_t event, std::vector<Planted>& planted);
    StackPlanter::FrameOf matcher(size_t side, const analysis::Difference& difference);
    uint32_t matched_frame(size_t side, const analysis::Difference& difference,
                           analysis::FunctionId id, bool by_name_alone);
    void write_tree(Json& json, size_t tree) const;

    const Settings& settings_;
    std::array<analysis::Profile*, 2> profiles_;  ///< By side: the baseline, if any, is first.
    std::array<FlameFrames::Source, 2> sources_;
    FlameFrames frames_;
    std::array<StackTree, 2> trees_;
    bool has_inlined_ = false;
    std::vector<Series> series_;
    std::vector<analysis::Weight> weights_;
    std::vector<uint32_t> series_of_bucket_;
};

}  // namespace dcprof::exports
