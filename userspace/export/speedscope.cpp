// SPDX-License-Identifier: GPL-2.0-or-later
// speedscope's own format: shared frames, and for each thread its stacks in order of time.
#include "base/json.h"
#include "base/text.h"
#include "base/version.h"
#include "export/counts.h"
#include "export/formats.h"
#include "export/numbering.h"

namespace dcprof::exports {
namespace {

/// Samples in a row that have the same stack.
struct StackRun {
    StackTree::Node leaf = StackTree::kRoot;
    uint64_t count = 0;
};

std::vector<uint32_t> frames_of(const StackTree& tree, StackTree::Node leaf) {
    std::vector<uint32_t> frames;
    for (auto node = leaf; node != StackTree::kRoot; node = tree.parent(node)) {
        frames.push_back(tree.frame(node));
    }
    std::ranges::reverse(frames);
    return frames;
}

void add_speedscope_frame(Json& json, analysis::Profile& profile, analysis::FunctionId id) {
    analysis::Functions& functions = profile.functions();
    json.field("name", functions.frame_name(id));
    if (const analysis::Place first = functions.first_line(id); first.line != 0) {
        json.field("file", functions[first.file]).field("line", first.line);
    } else if (functions[id].image != kNoImage) {
        json.field("file", profile.catalog()[functions[id].image].path);
    }
}

}  // namespace

void write_speedscope(analysis::Profile& profile, const Settings& settings, Output& out) {
    Numbering<analysis::FunctionId> frames;
    StackTree tree;
    StackPlanter planter(tree, profile, {settings.inline_frames},
                         [&](const Site& site) { return frames(site.place.function); });
    const double unit = unit_period(profile, settings);
    const auto in_units = [&](uint64_t count) { return static_cast<double>(count) / unit; };
    Json json(out, Json::Text::printable);

    const auto add_thread = [&](const ThreadSamples& thread) {
        std::vector<StackRun> runs;
        for (const Sample* sample : thread.samples) {
            const auto leaf = planter.plant(StackTree::kRoot, sample->stack, sample->end);
            if (runs.empty() || runs.back().leaf != leaf) {
                runs.push_back({leaf});
            }
            runs.back().count += settings.count(*sample);
        }
        const Task& task = *thread.task;
        json.field("type", "sampled")
            .field("name", fmt::format("{} {}/{}", thread_name(task), task.pid, task.tid))
            .field("unit", counts_time(profile.catalog(), settings) ? "nanoseconds" : "none")
            .field("startValue", 0)
            .field("endValue", in_units(thread.count));
        json.key("samples").array(runs, [&](StackRun run) { return frames_of(tree, run.leaf); });
        json.key("weights").array(runs, [&](StackRun run) { return in_units(run.count); });
    };
    json.object([&] {
        json.field("$schema", "https://www.speedscope.app/file-format-schema.json")
            .field("exporter", fmt::format("dcprof {}", kVersion))
            .field("name", settings.title)
            .field("activeProfileIndex", 0);
        json.key("profiles").objects(samples_by_thread(profile, settings), add_thread);
        json.key("shared").object([&] {
            json.key("frames").objects(frames.keys(), [&](analysis::FunctionId id) {
                add_speedscope_frame(json, profile, id);
            });
        });
    });
}

}  // namespace dcprof::exports
