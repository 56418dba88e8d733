// SPDX-License-Identifier: GPL-2.0-or-later
// Accounting for every sample, and saying so in words, with what a user can do about it.
#include "analysis/trust.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "base/calendar.h"
#include "base/text.h"

namespace dcprof::analysis {
namespace {

bool is_from_package(const std::string& path) {
    return (path.starts_with("/usr/") && !path.starts_with("/usr/local/")) ||
           path.starts_with("/lib") || path.starts_with("/bin/") || path.starts_with("/sbin/");
}

bool has_backend(const Catalog& catalog, std::string_view backend) {
    return std::ranges::count(catalog.sessions(), backend, &Session::backend) > 0;
}

/// How to get the symbols and debug information of an image whose file is at hand.
std::string debug_advice(const ImageInfo& image) {
    if (image.kind == ImageKind::kernel || image.kind == ImageKind::kernel_module) {
        return fmt::format(
            "install the kernel's debug package (linux-image-*-dbg, kernel-debuginfo), or give {}",
            image.kind == ImageKind::kernel ? "--vmlinux" : "--image-path");
    }
    if (image.kind != ImageKind::file) {
        return "";
    }
    if (!is_from_package(image.path)) {
        return "build it with -g and do not strip it, or give --image-path";
    }
    const bool may_ask_server = !image.build_id.empty() && environment("DEBUGINFOD_URLS").empty();
    return fmt::format("install its package's -dbgsym or -debuginfo{}",
                       may_ask_server ? ", or set DEBUGINFOD_URLS" : "");
}

/// How to bring a file to hand that this command has looked for in vain.
std::string advice_on_lookup(const Catalog& catalog, const ImageInfo& image, Unnamed problem) {
    if (problem == Unnamed::no_permission) {
        return "run this command as a user who may read it";
    }
    if (is_kernel(image.kind)) {
        return debug_advice(image);
    }
    if (!image.build_id.empty()) {
        return fmt::format("give the folder that has build id {} with --image-path or --root",
                           image.build_id);
    }
    // A recording takes a file only on proof that it is the one that ran.
    const bool can_be_matched = !image.content_key.empty() || has_backend(catalog, "perf.data");
    return can_be_matched ? "give the folder that has it with --image-path or --root" : "";
}

template <typename Key>
Causes causes_of(const std::map<Key, uint64_t>& counts) {
    Causes result;
    for (const auto& [key, count] : counts) {
        result.total += count;
        result.causes.push_back({dcprof::describe(key), count});
    }
    std::ranges::stable_sort(result.causes, std::greater{}, &Cause::count);
    return result;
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
    std::set<ImageId> without_map;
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
        if (reason == Unnamed::anonymous_code) {
            without_map.insert(catalog[location].image);
        }
    }
    trust.unnamed = causes_of(unnamed);
    for (auto symbol = catalog.symbols().begin();
         !without_map.empty() && symbol != catalog.symbols().end(); ++symbol) {
        without_map.erase(symbol->image);
    }
    for (const auto& [key, samples] : by_image) {
        const auto [image, reason] = key;
        // A map, or a table of symbols, that is there and has gaps cannot be asked for.
        const bool has_gaps = reason == Unnamed::anonymous_code
                                  ? without_map.empty()
                                  : reason == Unnamed::no_symbol && functions.has_symbols(image);
        trust.unnamed_images.push_back(
            {image, describe(reason), has_gaps ? "" : advice_for(catalog, image, reason), samples});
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
        } else if (tally.counter == Counter::losses_of_anyone) {
            trust.lost_is_upper_bound = true;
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
        const auto total = [&](Counter counter) {
            uint64_t sum = 0;
            for (const Tally& tally : profile.catalog().tallies()) {
                sum += tally.counter == counter && profile.merged(tally.event) == event
                           ? tally.amount
                           : 0;
            }
            return sum;
        };
        const uint64_t enabled = total(Counter::time_enabled_ns);
        const double running = percent(total(Counter::time_running_ns), enabled);
        if (enabled > 0 && running < kAlways) {
            const auto counted = static_cast<double>(profile.total(event).period);
            const double scaled = running > 0 ? std::min(counted * 100 / running, 0x1p63) : 0;
            trust.multiplexed.push_back({event, running, static_cast<uint64_t>(scaled)});
        }
    }
}

/// By a clock if one was sampled; else by an event that the kernel steers to a frequency.
std::optional<Nanoseconds> cpu_time_sampled(const Profile& profile) {
    std::map<EventId, Nanoseconds> clocks;
    std::map<EventId, Nanoseconds> cycles;
    for (size_t index = 0; index < profile.catalog().events().size(); ++index) {
        const auto id = static_cast<EventId>(index);
        const Event& event = profile.catalog()[id];
        if (event.counts_nanoseconds() && !event.off_cpu) {
            clocks[profile.merged(id)] += profile.recorded(id).period;
        } else if (event.frequency > 0 && matches_event("*cycles*", event)) {
            cycles[profile.merged(id)] +=
                profile.recorded(id).samples * (kSecond / event.frequency);
        }
    }
    if (!clocks.empty()) {
        return clocks.begin()->second;
    }
    // A thinned sample stands for more time than the frequency says.
    const bool can_tell = !cycles.empty() && profile.catalog().total(Counter::samples_thinned) == 0;
    return can_tell ? std::optional(cycles.begin()->second) : std::nullopt;
}

void find_missing_sources(const Profile& profile, bool lines_wanted, Trust& trust) {
    constexpr Reason kNoDebugInformation{"no_debug_information", "it has no debug information"};
    for (const auto& [id, problem] : profile.functions().missing_sources()) {
        const ImageInfo& image = profile.catalog()[id];
        const bool is_file = image.kind == ImageKind::file;
        const bool is_gone = is_file && problem != Unnamed::named;
        if (is_gone && !image.content_key.empty()) {
            trust.missing_sources.push_back(
                {id, describe(problem), advice_on_lookup(profile.catalog(), image, problem)});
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

std::string describe_span(const Span& span) {
    return format_duration(span.covered) +
           (span.begin == 0 ? ""
                            : fmt::format(", from {} to {}", format_moment(span.begin),
                                          format_moment(span.end)));
}

std::string describe_idle(const Trust& trust, const Profile& profile) {
    std::vector<std::string> shares;
    for (const EventId event : profile.events()) {
        if (const Weight idle = profile.idle(event); !idle.empty()) {
            Weight all = profile.total(event);
            shares.push_back(fmt::format("{:.1f}% of {}", percent(idle, all += idle),
                                         profile.catalog()[event].name));
        }
    }
    return fmt::format("Idle: {} samples ({}) are left out; --idle keeps them", trust.idle,
                       join(shares, ", "));
}

}  // namespace

std::string advice_for(const Catalog& catalog, ImageId id, Unnamed reason) {
    const ImageInfo& image = catalog[id];
    // A perf.data gets its names while it is read, a recording while it is made.
    const bool named_now = has_backend(catalog, "perf.data");
    using enum Unnamed;
    switch (reason) {
    case stripped:
    case no_symbol:
        return debug_advice(image);
    case anonymous_code:
        return "have the runtime write /tmp/perf-PID.map (node --perf-basic-prof, for example)";
    case file_missing:
    case wrong_build_id:
        return advice_on_lookup(catalog, image, reason);
    case process_gone:
        return has_backend(catalog, "module")
                   ? ""
                   : "record with the module, which holds on to the file";
    case file_changed:
        return named_now ? advice_on_lookup(catalog, image, reason)
                         : "replace a file that is in use by renaming a new one over it";
    case no_permission:
        return named_now       ? advice_on_lookup(catalog, image, reason)
               : image.deleted ? "record as root, who can open a deleted file"
                               : "record as a user who may read it";
    case kernel_symbols_hidden:
        return fmt::format("{} as root, with the sysctl kernel.kptr_restrict below 2",
                           named_now ? "run perf and this command" : "record");
    case other_kernel:
        return image.kind == ImageKind::kernel ? "give that kernel's --vmlinux"
                                               : "give the folder of its modules with --image-path";
    default:
        return "";
    }
}

Trust assess(Profile& profile, bool lines_wanted) {
    Trust trust{.recorded = profile.recorded_samples(),
                .idle = profile.idle_samples(),
                .span = profile.span(),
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
    std::vector<TrustLine> lines{{fmt::format(
        "Samples: {} kept, {} lost{};{} {} unnamed, {} with a cut stack", trust.recorded,
        trust.lost.total, trust.lost_is_upper_bound ? kUpperBoundRemark : "", selection,
        trust.unnamed.total, trust.truncated.total)}};
    if (profile.filter().selects_times()) {
        lines.push_back({.text = "Selected time: " + describe_span(trust.span), .is_notice = true});
    }
    if (trust.idle > 0) {
        lines.push_back({.text = describe_idle(trust, profile), .is_notice = true});
    }
    if (const std::string times = describe_times(trust);
        !times.empty() && !profile.filter().selects_times()) {
        lines.push_back({"CPU time: " + times});
    }
    const auto add_causes = [&](const char* heading, const std::vector<Cause>& causes, bool warns) {
        if (!causes.empty()) {
            lines.push_back({heading + list_causes(causes), warns});
        }
    };
    add_causes(trust.lost_is_upper_bound ? "Lost samples, as an upper bound: " : "Lost samples: ",
               trust.lost.causes, trust.lost.total > catalog.total(Counter::samples_thinned));
    add_causes("Cut stacks: ", trust.truncated.causes, false);
    add_causes("Unnamed samples: ", trust.unnamed.causes, false);
    std::vector<Cause> incidents;
    for (const Cause& incident : trust.incidents) {
        if (incident.reason.key == describe(Counter::samples_thinned).key) {
            lines.push_back({fmt::format(
                "Made up for: {} of the lost samples gave their weight to their neighbours",
                incident.count)});
        } else if (incident.reason.key == describe(Counter::waits_cut).key) {
            lines.push_back({fmt::format("Cut waits: {} waits were ended early, because "
                                         "context switches were lost",
                                         incident.count),
                             true});
        } else {
            incidents.push_back(incident);
        }
    }
    add_causes("While recording: ", incidents, true);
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
