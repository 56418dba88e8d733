// SPDX-License-Identifier: GPL-2.0-or-later
// The frames of a flame graph, of one profile or of two that are compared.
#pragma once

#include <array>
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

class FlameFrames {
public:
    /// The samples of one event in one profile.
    struct Part {
        analysis::Profile& profile;
        EventId event{};
        uint32_t position = 0;  ///< In Settings::events.
        bool is_baseline = false;
        StackPlanter::FrameOf frame_of;
    };

    FlameFrames(analysis::Profile& profile, const Settings& settings);

    /// All that is to be drawn.
    std::vector<Part> parts();
    /// One profile's stacks stand below the names of their threads. Those of two do not, since the
    /// programs may have different names.
    StackTree::Node root_for(TaskId task, StackTree& tree);
    /// The frame of a row of `dcprof diff`.
    uint32_t frame_of(const analysis::Difference& difference, const analysis::Change& change);

    const std::vector<FlameFrame>& all() const { return frames_; }
    /// By the numbers of frames, and printable.
    const std::vector<std::string>& names() const { return names_; }

private:
    StackPlanter::FrameOf matcher(size_t side, const analysis::Difference& difference);
    uint32_t matched(size_t side, const analysis::Difference& difference, analysis::FunctionId id,
                     bool by_name_alone);
    /// Functions with the same key are one frame.
    uint32_t add(size_t side, analysis::FunctionId id, const std::string& key,
                 const std::string& name);

    const Settings& settings_;
    std::array<analysis::Profile*, 2> profiles_;   ///< By side: the baseline, if any, is first.
    std::array<std::vector<bool>, 2> is_program_;  ///< By side and image.
    std::vector<std::optional<uint32_t>> frame_of_task_;
    Numbering<std::string> keys_;
    std::vector<std::string> names_;
    std::vector<FlameFrame> frames_;
};

}  // namespace dcprof::exports
