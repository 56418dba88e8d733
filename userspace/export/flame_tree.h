// SPDX-License-Identifier: GPL-2.0-or-later
// The tree that a flame graph draws, of one profile or of two that are compared.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "export/numbering.h"
#include "export/settings.h"

namespace dcprof::exports {

/// It decides the colour.
enum class FlameKind : uint8_t { thread, program, library, kernel, jit, unknown, truncated };

std::string_view name_of(FlameKind kind);

struct FlameFrame {
    FlameKind kind = FlameKind::thread;
    bool inlined = false;
    std::string image;
};

/// Two shares differ if they are so many standard errors apart.
constexpr double kNoiseErrors = 3;

struct SampledShare {
    double share = 0;
    uint64_t samples = 0;  ///< Of the whole profile.
};

bool differ_beyond_noise(SampledShare a, SampledShare b);

/// Each stack of one profile stands below its thread's name. Two profiles may be of different
/// builds under different names, so their frames go by name alone, and threads are left out.
class FlameTree {
public:
    /// `baseline` may be null.
    FlameTree(analysis::Profile& profile, analysis::Profile* baseline, bool inline_frames);

    /// The node of a stack of either profile, added if it is new.
    StackTree::Node leaf(const analysis::Profile& profile, TaskId task, StackId stack,
                         StackEnd end);

    const StackTree& tree() const { return tree_; }
    // These two go by the numbers of frames. Names are printable.
    const std::vector<std::string>& names() const { return names_; }
    const std::vector<FlameFrame>& frames() const { return frames_; }

private:
    StackPlanter make_planter(analysis::Profile& profile, bool inline_frames);
    uint32_t intern(const std::string& key, std::string name, FlameFrame frame);

    const analysis::Profile* baseline_;
    StackTree tree_;
    Numbering<std::string> keys_;
    std::vector<std::string> names_;
    std::vector<FlameFrame> frames_;
    std::vector<uint32_t> frame_of_task_;
    StackPlanter planter_;
    std::optional<StackPlanter> baseline_planter_;
};

}  // namespace dcprof::exports
