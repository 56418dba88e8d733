// SPDX-License-Identifier: GPL-2.0-or-later
// From functions and threads to the frames of a flame graph.
#include "export/flame_tree.h"

#include <fmt/format.h>

#include <array>

#include "analysis/short_name.h"
#include "base/text.h"

namespace dcprof::exports {
namespace {

FlameKind kind_of(const analysis::Profile& profile, analysis::FunctionId id,
                  const std::vector<bool>& is_program) {
    const analysis::Function& function = profile.functions()[id];
    if (id == analysis::kTruncated) {
        return FlameKind::truncated;
    }
    if (function.kernel) {
        return FlameKind::kernel;
    }
    if (function.unnamed != Unnamed::named && function.unnamed != Unnamed::stripped) {
        return FlameKind::unknown;
    }
    if (function.is_script || profile.catalog()[function.image].kind == ImageKind::anonymous) {
        return FlameKind::jit;
    }
    return is_program[index_of(function.image)] ? FlameKind::program : FlameKind::library;
}

std::string home_of(const analysis::Functions& functions, const analysis::Function& function) {
    if (function.is_script && function.file != analysis::kNoSourceFile) {
        const std::string file(base_name(functions[function.file]));
        return function.line != 0 ? fmt::format("{}:{}", file, function.line) : file;
    }
    return function.image == kNoImage ? "" : std::string(functions.image_name(function.image));
}

}  // namespace

std::string_view name_of(FlameKind kind) {
    constexpr std::array kNames = {"thread", "program", "library",  "kernel",
                                   "jit",    "unknown", "truncated"};
    return kNames[index_of(kind)];
}

FlameFrames::Source::Source(const analysis::Profile& of)
    : profile(of), is_program(of.catalog().images().size()) {
    for (const Task& task : profile.catalog().tasks()) {
        is_program[index_of(task.executable)] = true;
    }
}

uint32_t FlameFrames::thread(const Task& task) {
    std::string name = thread_name(task);
    const uint32_t number = keys_("thread " + name);
    if (number == frames_.size()) {
        names_.push_back(std::move(name));
        frames_.emplace_back();
    }
    return number;
}

uint32_t FlameFrames::function(const Source& source, analysis::FunctionId id) {
    const analysis::Functions& functions = source.profile.functions();
    const uint32_t number =
        matched(source, id, std::to_string(index_of(id)), functions.frame_name(id));
    frames_[number].inlined = functions[id].inlined;
    return number;
}

uint32_t FlameFrames::matched(const Source& source, analysis::FunctionId id, const std::string& key,
                              const std::string& name) {
    const uint32_t number = keys_(key);
    if (number == frames_.size()) {
        const analysis::Functions& functions = source.profile.functions();
        const std::string shortened = analysis::short_name(name);
        names_.push_back(printable(name));
        frames_.push_back({.kind = kind_of(source.profile, id, source.is_program),
                           .language = functions[id].language,
                           .image = printable(home_of(functions, functions[id])),
                           .short_name = shortened == name ? "" : printable(shortened)});
    }
    return number;
}

FlameTree::FlameTree(analysis::Profile& profile, analysis::Profile* baseline, bool inline_frames)
    : baseline_(baseline), planter_(make_planter(profile, inline_frames)) {
    if (baseline != nullptr) {
        baseline_planter_.emplace(make_planter(*baseline, inline_frames));
        return;
    }
    for (const Task& task : profile.catalog().tasks()) {
        frame_of_task_.push_back(frames_.thread(task));
    }
}

StackPlanter FlameTree::make_planter(analysis::Profile& profile, bool inline_frames) {
    const auto frame_of = [this, source = FlameFrames::Source(profile)](const Site& site) {
        const analysis::FunctionId id = site.place.function;
        if (baseline_ == nullptr) {
            return frames_.function(source, id);
        }
        const analysis::Functions& functions = source.profile.functions();
        const std::string name = functions.frame_name(id);
        return frames_.matched(source, id, fmt::format("{:d} {}", functions[id].kernel, name),
                               name);
    };
    return {tree_, profile, {inline_frames}, frame_of};
}

StackTree::Node FlameTree::leaf(const analysis::Profile& profile, TaskId task, StackId stack,
                                StackEnd end) {
    const auto root = baseline_ != nullptr
                          ? StackTree::kRoot
                          : tree_.child(StackTree::kRoot, frame_of_task_[index_of(task)]);
    return (&profile == baseline_ ? *baseline_planter_ : planter_).plant(root, stack, end);
}

}  // namespace dcprof::exports
