// SPDX-License-Identifier: GPL-2.0-or-later
// speedscope's own format: shared frames, and for each thread its stacks in order of time.
#include "base/version.h"
#include "export/counts.h"
#include "export/formats.h"
#include "export/json.h"
#include "export/stack_tree.h"
#include "export/threads.h"

namespace dcprof::exports {
namespace {

/// Samples in a row that have the same stack.
struct StackRun {
    StackTree::Node leaf = StackTree::kRoot;
    uint64_t count = 0;
};

std::string frame_list(const StackTree& tree, StackTree::Node leaf) {
    std::vector<uint32_t> frames;
    for (auto node = leaf; node != StackTree::kRoot; node = tree.parent(node)) {
        frames.push_back(tree.frame(node));
    }
    std::string list = "[";
    for (; !frames.empty(); frames.pop_back()) {
        list.append(std::to_string(frames.back())).append(frames.size() > 1 ? "," : "");
    }
    return list + "]";
}

std::string speedscope_frame(analysis::Profile& profile, analysis::FunctionId id) {
    analysis::Functions& functions = profile.functions();
    const std::string name = json_name(functions.frame_name(id));
    if (const analysis::Place first = functions.first_line(id); first.line != 0) {
        return fmt::format(R"({{"name":{},"file":{},"line":{}}})", name,
                           json_name(functions[first.file]), first.line);
    }
    const ImageId image = functions[id].image;
    return image == kNoImage ? fmt::format(R"({{"name":{}}})", name)
                             : fmt::format(R"({{"name":{},"file":{}}})", name,
                                           json_name(profile.catalog()[image].path));
}

}  // namespace

void write_speedscope(analysis::Profile& profile, const Settings& settings, Output& out) {
    Numbering<analysis::FunctionId> frames;
    StackTree tree;
    StackPlanter planter(tree, profile, {settings.inline_frames},
                         [&](const Site& site) { return frames(site.place.function); });
    out.print(R"({{"$schema":"https://www.speedscope.app/file-format-schema.json",)"
              R"("exporter":"dcprof {}","name":{},"activeProfileIndex":0,"profiles":[)",
              kVersion, json_name(settings.title));
    const double unit = unit_period(profile, settings);
    const auto in_units = [&](uint64_t count) { return static_cast<double>(count) / unit; };
    const char* separator = "\n";
    for (const ThreadSamples& thread : samples_by_thread(profile, settings)) {
        std::vector<StackRun> runs;
        for (const Sample* sample : thread.samples) {
            const auto leaf = planter.plant(StackTree::kRoot, sample->stack, sample->end);
            if (runs.empty() || runs.back().leaf != leaf) {
                runs.push_back({leaf});
            }
            runs.back().count += settings.count(*sample);
        }
        const Task& task = *thread.task;
        out.print(R"({}{{"type":"sampled","name":{},"unit":"{}","startValue":0,"endValue":{},)",
                  std::exchange(separator, ",\n"),
                  json_name(fmt::format("{} {}/{}", thread_name(task), task.pid, task.tid)),
                  counts_time(profile.catalog(), settings) ? "nanoseconds" : "none",
                  in_units(thread.count));
        write_array(out, "samples", runs, [&](StackRun run) { return frame_list(tree, run.leaf); });
        out.write(",");
        write_array(out, "weights", runs, [&](StackRun run) { return in_units(run.count); });
        out.write("}");
    }
    out.write("],\n\"shared\":{");
    write_array(out, "frames", frames.keys(),
                [&](analysis::FunctionId id) { return speedscope_frame(profile, id); });
    out.write("}}\n");
}

}  // namespace dcprof::exports
