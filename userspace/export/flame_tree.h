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
/// Those of languages follow.
constexpr size_t kLanguageColours = 6;

std::string_view name_of(FlameKind kind);

struct FlameFrame {
    FlameKind kind = FlameKind::thread;
    bool inlined = false;
    const runtime::Language* language = nullptr;  ///< It decides the colour in place of the kind.
    std::string image;       ///< For a function of a script, its file and line.
    std::string short_name;  ///< Empty if it is the same as the name.

    size_t language_colour() const {
        return static_cast<size_t>(language - runtime::languages().data()) % kLanguageColours;
    }
};

/// Numbers the frames of flame graphs.
class FlameFrames {
public:
    /// What the frames of one profile are made from.
    struct Source {
        explicit Source(const analysis::Profile& of);

        const analysis::Profile& profile;
        std::vector<bool> is_program;  ///< By image.
    };

    uint32_t thread(const Task& task);
    uint32_t function(const Source& source, analysis::FunctionId id);
    /// For two profiles: functions with the same key are one frame, inlined or not.
    uint32_t matched(const Source& source, analysis::FunctionId id, const std::string& key,
                     const std::string& name);

    const FlameFrame& operator[](uint32_t number) const { return frames_[number]; }
    const std::vector<FlameFrame>& all() const { return frames_; }
    /// By the numbers of frames, and printable.
    const std::vector<std::string>& names() const { return names_; }

private:
    Numbering<std::string> keys_;
    std::vector<std::string> names_;
    std::vector<FlameFrame> frames_;
};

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
    const FlameFrames& frames() const { return frames_; }

private:
    StackPlanter make_planter(analysis::Profile& profile, bool inline_frames);

    const analysis::Profile* baseline_;
    StackTree tree_;
    FlameFrames frames_;
    std::vector<uint32_t> frame_of_task_;
    StackPlanter planter_;
    std::optional<StackPlanter> baseline_planter_;
};

}  // namespace dcprof::exports
