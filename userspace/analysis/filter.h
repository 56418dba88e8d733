// SPDX-License-Identifier: GPL-2.0-or-later
// Which samples a report is about.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "model/image.h"

namespace dcprof::analysis {

struct Function;

/// Names, or patterns with the shell's wildcards. With none to include, all are.
struct Patterns {
    std::vector<std::string> include;
    std::vector<std::string> exclude;

    bool empty() const { return include.empty() && exclude.empty(); }

    /// `matches` tells whether the thing in question matches one pattern.
    template <typename Matches>
    bool accept(Matches matches) const {
        return (include.empty() || std::ranges::any_of(include, matches)) &&
               std::ranges::none_of(exclude, matches);
    }
};

/// A sample must pass every part. An empty list lets all pass, and lists of numbers are sorted.
struct Filter {
    TimeRange elapsed;     ///< Since the start of each recording.
    TimeRange wall_clock;  ///< Unix time.
    std::vector<uint32_t> cpus;

    std::vector<std::string> events;
    std::optional<uint64_t> count;
    std::optional<uint64_t> unit_mask;

    std::vector<uint32_t> pids;
    std::vector<uint32_t> tids;
    Patterns thread_names;
    /// For each key, one of its values must match.
    std::map<std::string, Patterns> labels;
    Patterns cgroups;  ///< A cgroup stands for those below it too.

    Patterns images;                 ///< Either the application or the sampled image.
    Patterns libraries;              ///< The sampled image.
    bool exclude_dependent = false;  ///< Only samples in an application's own file.
    Patterns symbols;                ///< The sampled function.
    bool symbols_may_be_inlined = false;
    std::vector<std::string> focus;  ///< A function anywhere on the stack.
    bool focus_may_be_inlined = true;

    bool idle = false;  ///< Keep the samples of CPUs that had nothing to do.

    bool selects_times() const { return elapsed != TimeRange{} || wall_clock != TimeRange{}; }
    /// By `idle`, or by naming the idle task.
    bool wants_idle() const;
    bool accepts(const Event& event) const;
    /// The event "wall" is running and waiting together.
    bool wants_wall_clock() const { return events.size() == 1 && events.front() == "wall"; }
    bool accepts(const Labels& given) const;
};

/// Whether a sorted list of a Filter lets the number pass.
inline bool listed(const std::vector<uint32_t>& numbers, uint32_t number) {
    return numbers.empty() || std::ranges::binary_search(numbers, number);
}

/// By equality first, so that "[vdso]" and "operator[]" mean what they say.
bool matches_text(const std::string& pattern, const std::string& text);
/// By the whole path or by its last parts.
bool matches_path(const std::string& pattern, const std::string& path);
/// As a path, with OProfile's names for the kernel and its modules.
bool matches_image(const std::string& pattern, const ImageInfo& image);
/// By the name as shown, with or without its parameters, by its short name, or as the linker has
/// it.
bool matches_function(const std::string& pattern, const Function& function);
/// In any letter case, with or without modifiers and PMU.
bool matches_event(const std::string& pattern, const Event& event);
bool matches_cgroup(const std::string& pattern, const std::string& path);

}  // namespace dcprof::analysis
