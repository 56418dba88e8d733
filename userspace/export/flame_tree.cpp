// SPDX-License-Identifier: GPL-2.0-or-later
// From functions and threads to the frames of a flame graph.
#include "export/flame_tree.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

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
    if (profile.catalog()[function.image].kind == ImageKind::anonymous) {
        return FlameKind::jit;
    }
    return is_program[index_of(function.image)] ? FlameKind::program : FlameKind::library;
}

}  // namespace

std::string_view name_of(FlameKind kind) {
    constexpr std::array kNames = {"thread", "program", "library",  "kernel",
                                   "jit",    "unknown", "truncated"};
    return kNames[index_of(kind)];
}

bool differ_beyond_noise(SampledShare a, SampledShare b) {
    constexpr double kRounding = 1e-9;
    if (a.samples == 0 || b.samples == 0) {
        return false;
    }
    const auto of_a = static_cast<double>(a.samples);
    const auto of_b = static_cast<double>(b.samples);
    const double pooled = (a.share * of_a + b.share * of_b) / (of_a + of_b);
    const double error = std::sqrt(pooled * (1 - pooled) * (1 / of_a + 1 / of_b));
    return std::abs(a.share - b.share) > kNoiseErrors * error + kRounding;
}

FlameTree::FlameTree(analysis::Profile& profile, analysis::Profile* baseline, bool inline_frames)
    : baseline_(baseline), planter_(make_planter(profile, inline_frames)) {
    if (baseline != nullptr) {
        baseline_planter_.emplace(make_planter(*baseline, inline_frames));
        return;
    }
    for (const Task& task : profile.catalog().tasks()) {
        const std::string name = thread_name(task);
        frame_of_task_.push_back(intern("thread " + name, name, {}));
    }
}

StackPlanter FlameTree::make_planter(analysis::Profile& profile, bool inline_frames) {
    std::vector<bool> is_program(profile.catalog().images().size());
    for (const Task& task : profile.catalog().tasks()) {
        is_program[index_of(task.executable)] = true;
    }
    const auto frame_of = [this, &profile, is_program](const Site& site) {
        const analysis::FunctionId id = site.place.function;
        const analysis::Function& function = profile.functions()[id];
        const std::string name = printable(profile.functions().frame_name(id));
        const bool is_compared = baseline_ != nullptr;
        return intern(is_compared ? fmt::format("{:d} {}", function.kernel, name)
                                  : std::to_string(index_of(id)),
                      name,
                      {kind_of(profile, id, is_program), function.inlined && !is_compared,
                       function.image == kNoImage
                           ? ""
                           : printable(profile.functions().image_name(function.image))});
    };
    return {tree_, profile, {inline_frames}, frame_of};
}

uint32_t FlameTree::intern(const std::string& key, std::string name, FlameFrame frame) {
    const uint32_t number = keys_(key);
    if (number == frames_.size()) {
        names_.push_back(std::move(name));
        frames_.push_back(std::move(frame));
    }
    return number;
}

StackTree::Node FlameTree::leaf(const analysis::Profile& profile, TaskId task, StackId stack,
                                StackEnd end) {
    const auto root = baseline_ != nullptr
                          ? StackTree::kRoot
                          : tree_.child(StackTree::kRoot, frame_of_task_[index_of(task)]);
    return (&profile == baseline_ ? *baseline_planter_ : planter_).plant(root, stack, end);
}

}  // namespace dcprof::exports
