// SPDX-License-Identifier: GPL-2.0-or-later
// Accounting for every sample, and saying so in words.
#include "analysis/trust.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>

#include "base/text.h"

namespace dcprof::analysis {
namespace {

template <typename Key>
Causes causes_of(const std::map<Key, uint64_t>& counts) {
    Causes result;
    for (const auto& [key, count] : counts) {
        result.total += count;
        result.causes.push_back({describe(key), count});
    }
    std::ranges::stable_sort(result.causes, std::greater{}, &Cause::count);
    return result;
}

std::string debug_advice(const ImageInfo& image) {
    if (image.kind == ImageKind::kernel) {
        return "install the kernel's debug package (linux-image-*-dbg), or give --vmlinux";
    }
    if (image.kind == ImageKind::kernel_module) {
        return "install the kernel's debug package (linux-image-*-dbg), or give --image-path";
    }
    if (image.kind != ImageKind::file) {
        return "";
    }
    const bool is_packaged = image.path.starts_with("/usr/") || image.path.starts_with("/lib") ||
                             image.path.starts_with("/bin/") || image.path.starts_with("/sbin/");
    return is_packaged ? "install its package's -dbgsym or -debuginfo, or set DEBUGINFOD_URLS"
                       : "build it with -g and do not strip it, or give --image-path";
}

std::string advice_for(const ImageInfo& image, Unnamed reason) {
    using enum Unnamed;
    switch (reason) {
    case stripped:
    case no_symbol:
        return debug_advice(image);
    case anonymous_code:
        return "have the runtime write /tmp/perf-PID.map (node --perf-basic-prof, for example)";
    case file_missing:
    case wrong_build_id:
        if (is_kernel(image.kind)) {
            return debug_advice(image);
        }
        return image.build_id.empty()
                   ? "give the folder that has it with --image-path or --root"
                   : fmt::format("give the folder that has build id {} with --image-path or --root",
                                 image.build_id);
    case process_gone:
    case file_changed:
        return "record with the module, which holds on to the file";
    case no_permission:
        return "record as a user who may read it";
    case kernel_symbols_hidden:
        return "record as root, or lower the sysctl kernel.kptr_restrict";
    case other_kernel:
        return "give that kernel's --vmlinux";
    default:
        return "";
    }
}

void count_samples(Profile& profile, Trust& trust) {
    const Catalog& catalog = profile.catalog();
    std::map<StackEnd, uint64_t> truncated;
    std::vector<uint64_t> by_location(catalog.locations().size());
    for (const Bucket& bucket : profile.buckets()) {
        if (!bucket.from_group) {
            trust.selected += bucket.weight.samples;
            by_location[index_of(profile.leaf(bucket))] += bucket.weight.samples;
            if (is_truncated(bucket.end)) {
                truncated[bucket.end] += bucket.weight.samples;
            }
        }
    }
    trust.truncated = causes_of(truncated);

    Functions& functions = profile.functions();
    std::map<Unnamed, uint64_t> unnamed;
    std::map<std::pair<ImageId, Unnamed>, uint64_t> by_image;
    for (size_t index = 0; index < by_location.size(); ++index) {
        if (by_location[index] == 0) {
            continue;
        }
        const auto location = static_cast<LocationId>(index);
        const Function& function = functions[functions.at(location)];
        if (function.unnamed == Unnamed::named) {
            continue;
        }
        // The unknown images share a function, but each has a reason of its own.
        const bool has_image = function.image != kNoImage;
        const Unnamed reason = has_image ? function.unnamed : catalog.why_unnamed(location);
        unnamed[reason] += by_location[index];
        if (has_image) {
            by_image[{function.image, reason}] += by_location[index];
        }
    }
    trust.unnamed = causes_of(unnamed);
    for (const auto& [key, samples] : by_image) {
        const auto [image, reason] = key;
        trust.unnamed_images.push_back(
            {image, describe(reason), advice_for(catalog[image], reason), samples});
    }
    std::ranges::stable_sort(trust.unnamed_images, std::greater{}, &ImageProblem::samples);
}

void read_tallies(const Catalog& catalog, Trust& trust) {
    std::map<Counter, uint64_t> lost;
    std::map<Counter, uint64_t> incidents;
    for (const Tally& tally : catalog.tallies()) {
        if (tally.counter == Counter::elapsed_ns) {
            trust.elapsed = catalog.total(tally.counter);
        } else if (tally.counter == Counter::cpu_time_used_ns) {
            trust.cpu_time_used = catalog.total(tally.counter);
        } else if (tally.counter != Counter::time_enabled_ns &&
                   tally.counter != Counter::time_running_ns) {
            (is_loss(tally.counter) ? lost : incidents)[tally.counter] += tally.amount;
        }
    }
    trust.lost = causes_of(lost);
    trust.incidents = causes_of(incidents).causes;
}

void find_multiplexing(const Profile& profile, Trust& trust) {
    // The two times are read a moment apart, so they differ a little even on a counter of its own.
    constexpr double kAlways = 99.9;
    for (const EventId event : profile.events()) {
        const uint64_t enabled = profile.catalog().total(Counter::time_enabled_ns, event);
        const double running =
            percent(profile.catalog().total(Counter::time_running_ns, event), enabled);
        if (enabled > 0 && running < kAlways) {
            const auto counted = static_cast<double>(profile.total(event).period);
            const double scaled = running > 0 ? std::min(counted * 100 / running, 0x1p63) : 0;
            trust.multiplexed.push_back({event, running, static_cast<uint64_t>(scaled)});
        }
    }
}

/// By a clock if one was sampled; else by an event that the kernel steers to a frequency.
std::optional<Nanoseconds> cpu_time_sampled(const Profile& profile) {
    std::optional<Nanoseconds> by_frequency;
    for (size_t index = 0; index < profile.catalog().events().size(); ++index) {
        const Event& event = profile.catalog()[static_cast<EventId>(index)];
        const Weight recorded = profile.recorded(static_cast<EventId>(index));
        if (event.counts_nanoseconds && !event.off_cpu) {
            return recorded.period;
        }
        if (!by_frequency && event.frequency > 0 && matches_event("*cycles*", event)) {
            by_frequency = recorded.samples * (kSecond / event.frequency);
        }
    }
    return by_frequency;
}

void find_missing_sources(const Profile& profile, bool lines_wanted, Trust& trust) {
    constexpr Reason kNoDebugInformation{"no_debug_information", "it has no debug information"};
    for (const auto& [id, problem] : profile.functions().missing_sources()) {
        const ImageInfo& image = profile.catalog()[id];
        const bool is_file = image.kind == ImageKind::file;
        const bool is_gone = is_file && problem != Unnamed::named;
        if (is_gone && !image.content_key.empty()) {
            trust.missing_sources.push_back({id, describe(problem), advice_for(image, problem)});
        } else if (!is_gone && lines_wanted && !debug_advice(image).empty()) {
            trust.missing_sources.push_back({id, kNoDebugInformation, debug_advice(image)});
        }
    }
}

std::string list_causes(const std::vector<Cause>& causes) {
    std::vector<std::string> parts;
    parts.reserve(causes.size());
    for (const Cause& cause : causes) {
        parts.push_back(fmt::format("{} ({})", cause.count, cause.reason.explanation));
    }
    return join(parts, ", ");
}

void describe_images(std::string_view heading, const std::vector<ImageProblem>& problems,
                     const Catalog& catalog, size_t most, std::vector<TrustLine>& lines) {
    for (const ImageProblem& problem : std::span(problems).first(std::min(most, problems.size()))) {
        const std::string count =
            problem.samples == 0 ? "" : fmt::format(" ({} of the samples)", problem.samples);
        lines.push_back({fmt::format("{} {}{}: {}{}{}", heading, catalog[problem.image].path, count,
                                     problem.reason.explanation, problem.advice.empty() ? "" : "; ",
                                     problem.advice),
                         true});
    }
    if (problems.size() > most) {
        lines.push_back({fmt::format("{} {} more images; --verbose all lists them", heading,
                                     problems.size() - most),
                         true});
    }
}

std::string describe_times(const Trust& trust) {
    std::vector<std::string> parts;
    if (trust.cpu_time_used) {
        parts.push_back(format_duration(*trust.cpu_time_used) + " used");
    }
    if (trust.cpu_time_sampled) {
        parts.push_back(format_duration(*trust.cpu_time_sampled) + " sampled");
    }
    if (trust.elapsed && !parts.empty()) {
        parts.push_back("in " + format_duration(*trust.elapsed));
    }
    return join(parts, ", ");
}

}  // namespace

Trust assess(Profile& profile, bool lines_wanted) {
    Trust trust{.recorded = profile.recorded_samples(),
                .cpu_time_sampled = cpu_time_sampled(profile),
                .notes = profile.catalog().notes()};
    count_samples(profile, trust);
    read_tallies(profile.catalog(), trust);
    find_multiplexing(profile, trust);
    find_missing_sources(profile, lines_wanted, trust);
    return trust;
}

std::vector<TrustLine> describe(const Trust& trust, const Profile& profile, size_t most_images) {
    const Catalog& catalog = profile.catalog();
    const std::string selection =
        trust.selected == trust.recorded ? "" : fmt::format(" {} selected,", trust.selected);
    std::vector<TrustLine> lines{
        {fmt::format("Samples: {} kept, {} lost;{} {} unnamed, {} with a cut stack", trust.recorded,
                     trust.lost.total, selection, trust.unnamed.total, trust.truncated.total)}};
    if (const std::string times = describe_times(trust); !times.empty()) {
        lines.push_back({"CPU time: " + times});
    }
    const auto add_causes = [&](const char* heading, const std::vector<Cause>& causes, bool warns) {
        if (!causes.empty()) {
            lines.push_back({heading + list_causes(causes), warns});
        }
    };
    add_causes("Lost samples: ", trust.lost.causes, true);
    add_causes("Cut stacks: ", trust.truncated.causes, false);
    add_causes("Unnamed samples: ", trust.unnamed.causes, false);
    add_causes("While recording: ", trust.incidents, true);
    for (const Multiplexing& shared : trust.multiplexed) {
        lines.push_back(
            {fmt::format("Multiplexed: {} had a counter {:.1f}% of the time; {} events scale to {}",
                         catalog[shared.event].name, shared.running_percent,
                         profile.total(shared.event).period, shared.scaled_period),
             true});
    }
    describe_images("No names in", trust.unnamed_images, catalog, most_images, lines);
    describe_images("No lines or inline frames in", trust.missing_sources, catalog, most_images,
                    lines);
    for (const std::string& note : trust.notes) {
        lines.push_back({"Note: " + note});
    }
    return lines;
}

}  // namespace dcprof::analysis
