// SPDX-License-Identifier: GPL-2.0-or-later
// Folded stacks, the input of flame graph tools: "thread;root;...;leaf COUNT".
#include "base/text.h"
#include "export/counts.h"
#include "export/formats.h"
#include "export/numbering.h"

namespace dcprof::exports {
namespace {

/// The format has no escape for its separator.
std::string without_semicolons(std::string name) {
    std::ranges::replace(name, ';', ':');
    return name;
}

std::string folded_name(const analysis::Functions& functions, analysis::FunctionId id) {
    return without_semicolons(printable(functions.frame_name(id))) +
           (functions[id].inlined ? "_[i]" : "") + (functions[id].kernel ? "_[k]" : "") +
           (functions[id].is_script ? "_[j]" : "");
}

}  // namespace

void write_folded(analysis::Profile& profile, const Settings& settings, Output& out) {
    // Frames go by their text, so that stacks which read the same are one line.
    Numbering<std::string> names;
    std::vector<uint32_t> name_of_task;
    for (const Task& task : profile.catalog().tasks()) {
        name_of_task.push_back(names(without_semicolons(thread_name(task))));
    }
    StackTree tree;
    StackPlanter planter(tree, profile, {settings.inline_frames}, [&](const Site& site) {
        return names(folded_name(profile.functions(), site.place.function));
    });
    std::vector<uint64_t> counts;
    const std::vector<uint64_t> of_bucket = whole_counts(profile, settings);
    for (size_t index = 0; index < of_bucket.size(); ++index) {
        if (const analysis::Bucket& bucket = profile.buckets()[index]; of_bucket[index] > 0) {
            const auto thread = tree.child(StackTree::kRoot, name_of_task[index_of(bucket.task)]);
            const auto leaf = planter.plant(thread, bucket.stack, bucket.end);
            counts.resize(tree.size());
            counts[leaf] += of_bucket[index];
        }
    }

    std::string line;
    std::vector<size_t> length_at_depth{0};
    for (const auto [node, depth] : tree.preorder(names.keys())) {
        length_at_depth.resize(depth + 1);
        line.resize(length_at_depth.back());
        line.append(depth > 0 ? ";" : "").append(names[tree.frame(node)]);
        length_at_depth.push_back(line.size());
        if (counts[node] > 0) {
            out.write(line);
            out.print(" {}\n", counts[node]);
        }
    }
}

}  // namespace dcprof::exports
