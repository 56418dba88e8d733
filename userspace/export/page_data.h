// SPDX-License-Identifier: GPL-2.0-or-later
// The parts of the page's data. The scripts in page/ read what these write.
#pragma once

#include <array>
#include <vector>

#include "base/json.h"
#include "export/flame_frames.h"

namespace dcprof::exports {

/// Of the places at Profile::leaf(), the one that `report -l --inline` counts a bucket for.
const analysis::Place& counted_place(const analysis::Profile& profile,
                                     const analysis::Bucket& bucket,
                                     std::span<const analysis::Place> places);

/// A tree of stacks without inlined functions and one with, and what was sampled at their nodes.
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

    PageStacks(const analysis::Profile& profile, const Settings& settings, FlameFrames& frames);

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

    /// The fields for the frames, the series and the trees.
    void write(Json& json) const;

private:
    struct Planted {
        Series series;
        uint32_t bucket = 0;
    };

    void plant(const FlameFrames::Part& part, std::vector<Planted>& planted);
    void write_tree(Json& json, size_t tree) const;

    const Settings& settings_;
    FlameFrames& frames_;
    std::array<StackTree, 2> trees_;
    bool has_inlined_ = false;
    std::vector<Series> series_;
    std::vector<analysis::Weight> weights_;
    std::vector<uint32_t> series_of_bucket_;
};

/// The fields "step", "times" and "axis": when the samples were taken.
void write_page_times(const analysis::Profile& profile, const Settings& settings,
                      const PageStacks& stacks, Json& json);

/// The field "sources": the lines of the hottest functions, with text only if the user asked for
/// it.
void write_page_sources(analysis::Profile& profile, const Settings& settings,
                        const PageStacks& stacks, Json& json);

}  // namespace dcprof::exports
