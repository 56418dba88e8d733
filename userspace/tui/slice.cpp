// SPDX-License-Identifier: GPL-2.0-or-later
// Choosing buckets, and finding a function again by its name.
#include "tui/slice.h"

#include "analysis/difference.h"
#include "analysis/function_costs.h"
#include "base/text.h"

namespace dcprof::tui {

using analysis::Function;
using analysis::FunctionId;
using analysis::kNoFunction;

Slice::Slice(std::shared_ptr<analysis::Profile> profile, EventId event, Scope scope,
             bool across_builds)
    : profile_(std::move(profile)),
      scope_(std::move(scope)),
      across_builds_(across_builds),
      columns_{{.event = event}} {
    find_focused_stacks();
    for (const analysis::Bucket& bucket : profile_->buckets()) {
        if (selects(bucket)) {
            columns_.front().buckets.push_back(&bucket);
            columns_.front().total += bucket.weight;
        }
    }
}

void Slice::find_focused_stacks() {
    for (const FunctionName& function : scope_.focus) {
        if (function.id == analysis::kTruncated) {
            only_cut_stacks_ = true;
            continue;
        }
        std::vector<bool> stacks = analysis::stacks_with(*profile_, find(function));
        for (size_t stack = 0; stack < focused_.size(); ++stack) {
            stacks[stack] = stacks[stack] && focused_[stack];
        }
        focused_ = std::move(stacks);
    }
}

bool Slice::selects(const analysis::BucketKey& bucket) const {
    const Task& task = profile_->catalog()[bucket.task];
    return bucket.event == column().event && (!scope_.pid || task.pid == *scope_.pid) &&
           (!scope_.tid || task.tid == *scope_.tid) &&
           (!scope_.thread_name || task.name == *scope_.thread_name) &&
           (!scope_.image || is_image(profile_->image_of(bucket), *scope_.image)) &&
           (focused_.empty() || focused_[index_of(bucket.stack)]) &&
           (!only_cut_stacks_ || is_truncated(bucket.end));
}

bool Slice::is_image(ImageId image, const std::string& path) const {
    const std::string& own = profile_->catalog()[image].path;
    return across_builds_ ? base_name(own) == base_name(path) : own == path;
}

const analysis::CallTree& Slice::tree(bool inline_frames) {
    auto& tree = sums_[inline_frames].tree;
    return tree ? *tree : tree.emplace(*profile_, column(), inline_frames);
}

const std::vector<analysis::TreeRow>& Slice::costs(bool inline_frames) {
    auto& known = sums_[inline_frames].costs;
    if (known) {
        return *known;
    }
    const std::vector<analysis::ReportRow> rows =
        make_rows(*profile_, columns_, {.image = true, .symbol = true, .inlined = inline_frames});
    std::vector<analysis::Weight> totals = totals_by_function(*profile_, column(), inline_frames);
    std::vector<analysis::TreeRow> costs;
    for (const analysis::ReportRow& row : rows) {
        const FunctionId id = row.place.function;
        costs.push_back({id, 0, row.cells[0], std::exchange(totals[index_of(id)], {})});
    }
    for (size_t index = 0; index < totals.size(); ++index) {
        if (!totals[index].empty()) {
            costs.push_back({static_cast<FunctionId>(index), 0, {}, totals[index]});
        }
    }
    std::stable_sort(costs.begin() + std::ssize(rows), costs.end(),
                     [](const auto& a, const auto& b) { return a.total > b.total; });
    return known.emplace(std::move(costs));
}

const std::vector<analysis::CallGraphEntry>& Slice::call_graph(bool inline_frames) {
    auto& graph = sums_[inline_frames].call_graph;
    return graph ? *graph : graph.emplace(make_call_graph(*profile_, columns_, inline_frames));
}

const std::vector<analysis::Branch>& Slice::leaves(bool inline_frames) {
    auto& leaves = sums_[inline_frames].leaves;
    const analysis::CallTree& calls = tree(inline_frames);
    return leaves ? *leaves : leaves.emplace(branch_out(calls, starting_climbers(calls), 0));
}

FunctionName Slice::name_of(FunctionId id) const {
    const Function& function = functions()[id];
    return {function.name,  profile_->catalog()[function.image].path,
            function.start, function.inlined,
            profile_,       id};
}

FunctionId Slice::find(const FunctionName& wanted) const {
    if (wanted.profile.lock() == profile_ || wanted.id == analysis::kTruncated) {
        return wanted.id;
    }
    // Between builds, an image may have been renamed.
    const Catalog& catalog = profile_->catalog();
    std::vector<bool> may_have_it(catalog.images().size());
    for (size_t image = 0; image < may_have_it.size(); ++image) {
        may_have_it[image] =
            is_image(functions().canonical(static_cast<ImageId>(image)), wanted.image);
    }
    if (across_builds_ &&
        std::find(may_have_it.begin(), may_have_it.end(), true) == may_have_it.end()) {
        may_have_it.flip();
    }
    // A profile knows only the functions that were asked for.
    for (size_t index = 1; index < catalog.locations().size(); ++index) {
        if (const auto location = static_cast<LocationId>(index);
            may_have_it[index_of(catalog[location].image)]) {
            functions().at(location);
            if (wanted.inlined) {
                functions().places_at(location);
            }
        }
    }

    const std::string stem = analysis::without_clone_suffix(wanted.name);
    FunctionId best = kNoFunction;
    std::array<bool, 3> best_likeness{};
    for (size_t index = 1; index < functions().size(); ++index) {
        const Function& function = functions()[static_cast<FunctionId>(index)];
        if (!may_have_it[index_of(function.image)] || !function.name.starts_with(stem) ||
            (across_builds_ ? analysis::without_clone_suffix(function.name) != stem
                            : function.name != wanted.name)) {
            continue;
        }
        const std::array likeness = {function.inlined == wanted.inlined,
                                     function.name == wanted.name, function.start == wanted.start};
        if (best == kNoFunction || likeness > best_likeness) {
            best = static_cast<FunctionId>(index);
            best_likeness = likeness;
        }
    }
    return best;
}

uint64_t Slice::mark_of(FunctionId id) const {
    const Function& function = functions()[id];
    const ImageInfo& image = profile_->catalog()[function.image];
    const std::hash<std::string> hash;
    const uint64_t place = image.kind == ImageKind::file ? function.start : function.line;
    return hash_pair(hash_pair(hash(function.name), hash(image.path)),
                     place << 1 | function.inlined);
}

}  // namespace dcprof::tui
