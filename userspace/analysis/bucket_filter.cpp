// SPDX-License-Identifier: GPL-2.0-or-later
// Judges each event, task, image, function and stack once.
#include "analysis/bucket_filter.h"

namespace dcprof::analysis {

bool BucketFilter::accepts(const BucketKey& key) {
    return events_(key.event, [&] { return filter_.accepts(catalog_[key.event]); }) &&
           tasks_(key.task, [&] { return accepts_task(catalog_[key.task]); }) &&
           accepts_images(key) && accepts_function(key) &&
           (filter_.focus.empty() || is_in_focus(key.stack));
}

bool BucketFilter::accepts_task(const Task& task) const {
    return filter_.accepts(catalog_[task.labels]) && listed(filter_.pids, task.pid) &&
           listed(filter_.tids, task.tid) &&
           filter_.thread_names.accept(
               [&](const std::string& name) { return matches_text(name, task.name); }) &&
           filter_.cgroups.accept(
               [&](const std::string& path) { return matches_cgroup(path, task.cgroup); });
}

bool BucketFilter::accepts_images(const BucketKey& key) {
    if (filter_.images.empty() && filter_.libraries.empty() && !filter_.exclude_dependent) {
        return true;
    }
    const ImageId application = profile_.application_of(key);
    // As it was recorded, so that "[jit:PID]" selects the code of one process.
    const ImageId image = catalog_[profile_.leaf(key)].image;
    const auto is_image = [&](const std::string& pattern) {
        return matches_image(pattern, catalog_[image]);
    };
    const auto is_either = [&](const std::string& pattern) {
        return is_image(pattern) || matches_image(pattern, catalog_[application]);
    };
    return images_(index_of(application) << 32 | index_of(image), [&] {
        return (!filter_.exclude_dependent || application == profile_.image_of(key)) &&
               filter_.images.accept(is_either) && filter_.libraries.accept(is_image);
    });
}

bool BucketFilter::has_function(LocationId location, const std::vector<std::string>& patterns,
                                bool or_inlined) {
    Functions& functions = profile_.functions();
    const auto matches = [&](FunctionId id) {
        return functions_[&patterns](id, [&] {
            return std::ranges::any_of(patterns, [&](const std::string& pattern) {
                return matches_function(pattern, functions[id]);
            });
        });
    };
    return matches(functions.at(location)) ||
           (or_inlined &&
            std::ranges::any_of(functions.places_at(location), matches, &Place::function));
}

bool BucketFilter::accepts_function(const BucketKey& key) {
    const Patterns& symbols = filter_.symbols;
    const LocationId leaf = profile_.leaf(key);
    return symbols.empty() || leaves_(leaf, [&] {
               return (symbols.include.empty() ||
                       has_function(leaf, symbols.include, filter_.symbols_may_be_inlined)) &&
                      !has_function(leaf, symbols.exclude, false);
           });
}

bool BucketFilter::is_in_focus(StackId stack) {
    focused_stacks_.resize(catalog_.stacks().size());
    StackId at = stack;
    for (; at != kEmptyStack && !focused_stacks_[index_of(at)]; at = catalog_[at].caller) {
        const LocationId location = catalog_[at].location;
        if (focused_locations_(location, [&] {
                return has_function(location, filter_.focus, filter_.focus_may_be_inlined);
            })) {
            focused_stacks_[index_of(at)] = true;
            break;
        }
    }
    const bool verdict = focused_stacks_[index_of(at)].value_or(false);
    for (; stack != at; stack = catalog_[stack].caller) {
        focused_stacks_[index_of(stack)] = verdict;
    }
    return verdict;
}

}  // namespace dcprof::analysis
