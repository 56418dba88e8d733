// SPDX-License-Identifier: GPL-2.0-or-later
// From functions and threads to the frames of a flame graph.
#include "export/flame_frames.h"

#include <fmt/format.h>

#include <array>
#include <set>

#include "analysis/short_name.h"
#include "base/text.h"

namespace dcprof::exports {
namespace {

constexpr size_t kBefore = 0;
constexpr size_t kAfter = 1;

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

FlameFrames::FlameFrames(analysis::Profile& profile, const Settings& settings)
    : settings_(settings),
      profiles_{settings.compared != nullptr ? settings.compared->profiles[kBefore] : &profile,
                &profile},
      frame_of_task_(profile.catalog().tasks().size()) {
    for (const size_t side : {kBefore, kAfter}) {
        const Catalog& catalog = profiles_[side]->catalog();
        is_program_[side].resize(catalog.images().size());
        for (const Task& task : catalog.tasks()) {
            is_program_[side][index_of(task.executable)] = true;
        }
    }
}

std::vector<FlameFrames::Part> FlameFrames::parts() {
    const auto own_frame = [this](const Site& site) {
        const analysis::FunctionId id = site.place.function;
        return add(kAfter, id, std::to_string(index_of(id)),
                   profiles_[kAfter]->functions().frame_name(id));
    };
    std::vector<Part> parts;
    for (uint32_t position = 0; position < settings_.events.size(); ++position) {
        parts.push_back(
            {*profiles_[kAfter], settings_.events[position], position, false, own_frame});
        if (settings_.compared != nullptr) {
            const analysis::Difference& difference = settings_.compared->differences[position];
            parts.back().frame_of = matcher(kAfter, difference);
            parts.push_back({*profiles_[kBefore], difference.earlier_event, position, true,
                             matcher(kBefore, difference)});
        }
    }
    return parts;
}

StackTree::Node FlameFrames::root_for(TaskId task, StackTree& tree) {
    if (settings_.compared != nullptr) {
        return StackTree::kRoot;
    }
    std::optional<uint32_t>& frame = frame_of_task_[index_of(task)];
    if (!frame) {
        const std::string name = thread_name(profiles_[kAfter]->catalog()[task]);
        frame = keys_("thread " + name);
        if (frame == frames_.size()) {
            names_.push_back(name);
            frames_.emplace_back();
        }
    }
    return tree.child(StackTree::kRoot, *frame);
}

uint32_t FlameFrames::frame_of(const analysis::Difference& difference,
                               const analysis::Change& change) {
    return matched(change.profile == profiles_[kAfter] ? kAfter : kBefore, difference,
                   change.row.place.function, false);
}

/// A function that has a row in `dcprof diff` is matched as it is there. A mere caller goes by its
/// name alone, since `diff` finds out that an image was renamed only from the samples in it.
StackPlanter::FrameOf FlameFrames::matcher(size_t side, const analysis::Difference& difference) {
    std::set<analysis::Matching::Key> rows;
    for (const analysis::Change& change : difference.changes) {
        rows.insert(
            difference.matching.key_of(change.profile == profiles_[kAfter] ? kAfter : kBefore,
                                       *change.profile, change.row.place.function));
    }
    return [this, side, &difference, rows = std::move(rows)](const Site& site) {
        const analysis::FunctionId id = site.place.function;
        const bool has_row = rows.contains(difference.matching.key_of(side, *profiles_[side], id));
        return matched(side, difference, id, !has_row);
    };
}

uint32_t FlameFrames::matched(size_t side, const analysis::Difference& difference,
                              analysis::FunctionId id, bool by_name_alone) {
    const analysis::Functions& functions = profiles_[side]->functions();
    const auto [image, symbol, file] = difference.matching.key_of(side, *profiles_[side], id);
    // A stack shows no image, so code without a name is called after its image.
    const std::string name = symbol == "[unknown]" && !image.starts_with('[') ? "[" + image + "]"
                             : symbol == "[unknown]"                          ? image
                                                                              : symbol;
    const std::string key = by_name_alone ? fmt::format("{:d}\n{}", functions[id].kernel, name)
                                          : fmt::format("in {}\n{}\n{}", image, symbol, file);
    return add(side, id, key, name);
}

uint32_t FlameFrames::add(size_t side, analysis::FunctionId id, const std::string& key,
                          const std::string& name) {
    const uint32_t number = keys_(key);
    if (number == frames_.size()) {
        const analysis::Functions& functions = profiles_[side]->functions();
        const std::string shortened = analysis::short_name(name);
        names_.push_back(printable(name));
        // In a comparison, a frame stands for a function whether it is inlined or not.
        frames_.push_back({.kind = kind_of(*profiles_[side], id, is_program_[side]),
                           .inlined = functions[id].inlined && settings_.compared == nullptr,
                           .language = functions[id].language,
                           .image = printable(home_of(functions, functions[id])),
                           .short_name = shortened == name ? "" : printable(shortened)});
    }
    return number;
}

}  // namespace dcprof::exports
