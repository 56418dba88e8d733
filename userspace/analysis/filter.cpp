// SPDX-License-Identifier: GPL-2.0-or-later
// Matching the names that users type against those in a profile.
#include "analysis/filter.h"

#include "model/wait_marks.h"

#include <fnmatch.h>

#include "analysis/functions.h"
#include "analysis/short_name.h"
#include "base/text.h"

namespace dcprof::analysis {
namespace {

/// "ns::f(int) const" gives "ns::f".
std::string without_parameters(const std::string& name) {
    int depth = 0;
    for (size_t end = name.rfind(')') + 1; end > 0; --end) {
        depth += name[end - 1] == ')' ? 1 : 0;
        if (name[end - 1] == '(' && --depth == 0) {
            return name.substr(0, end - 1);
        }
    }
    return name;
}

}  // namespace

bool Filter::accepts(const Event& event) const {
    const auto names_it = [&](const std::string& name) { return matches_event(name, event); };
    if (wants_wall_clock()) {
        return event.counts_nanoseconds() && event.name != kWakeUpEvent;
    }
    return (events.empty() || std::ranges::any_of(events, names_it)) &&
           count.value_or(event.period) == event.period &&
           unit_mask.value_or(event.unit_mask) == event.unit_mask;
}

bool Filter::accepts(const Labels& given) const {
    return std::ranges::all_of(labels, [&](const auto& wanted) {
        const std::string value(given.value_of(wanted.first));
        return wanted.second.accept(
            [&](const std::string& pattern) { return matches_text(pattern, value); });
    });
}

bool Filter::wants_idle() const {
    const auto is_swapper = [](const std::string& name) { return name.starts_with("swapper"); };
    return idle || std::ranges::binary_search(pids, 0U) || std::ranges::binary_search(tids, 0U) ||
           std::ranges::any_of(thread_names.include, is_swapper);
}

bool matches_text(const std::string& pattern, const std::string& text) {
    if (pattern == text) {
        return true;
    }
    // Without another wildcard, "[vdso]" is a name and not one letter out of four.
    const bool is_bracketed_name = pattern.starts_with('[') && pattern.ends_with(']') &&
                                   pattern.find_first_of("*?") == std::string::npos;
    return !is_bracketed_name && ::fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

bool matches_path(const std::string& pattern, const std::string& path) {
    if (matches_text(pattern, path)) {
        return true;
    }
    const std::string tail = pattern.starts_with("./") ? pattern.substr(2) : pattern;
    for (size_t slash = path.find('/'); slash != std::string::npos;
         slash = path.find('/', slash + 1)) {
        if (matches_text(tail, path.substr(slash + 1))) {
            return true;
        }
    }
    return false;
}

bool matches_image(const std::string& pattern, const ImageInfo& image) {
    const std::string_view name = base_name(pattern);
    if (image.kind == ImageKind::kernel &&
        (name == "kallsyms" || name == "no-vmlinux" || name.starts_with("vmlinux"))) {
        return true;
    }
    if (image.kind == ImageKind::kernel_module &&
        image.path == "[" + std::string(name.substr(0, name.rfind(".ko"))) + "]") {
        return true;
    }
    return (image.kind == ImageKind::anonymous && pattern == kGeneratedCode) ||
           matches_path(pattern, image.path);
}

bool matches_function(const std::string& pattern, const Function& function) {
    return matches_text(pattern, function.name) || matches_text(pattern, function.linkage_name) ||
           matches_text(pattern, without_parameters(function.name)) ||
           matches_text(pattern, short_name(function.name));
}

bool matches_event(const std::string& pattern, const Event& event) {
    const std::string wanted = lower_case(pattern);
    const std::string name = lower_case(event.name);
    if (matches_text(wanted, name) || name.starts_with(wanted + ":") ||
        name.starts_with(wanted + "/")) {
        return true;
    }
    return name.find("/" + wanted + "/") != std::string::npos;
}

bool matches_cgroup(const std::string& pattern, const std::string& path) {
    constexpr std::string_view kMount = "/sys/fs/cgroup";
    std::string wanted = pattern.starts_with(kMount) ? pattern.substr(kMount.size()) : pattern;
    while (wanted.ends_with('/')) {
        wanted.pop_back();
    }
    return matches_path(wanted, path) || matches_path(wanted + "/*", path);
}

}  // namespace dcprof::analysis
