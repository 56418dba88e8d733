// SPDX-License-Identifier: GPL-2.0-or-later
// The options that say what to sample and how.
#include "cli/sampling_options.h"

#include <unistd.h>

#include "analysis/trust.h"
#include "base/error.h"
#include "base/text.h"
#include "pmu/events.h"
#include "process/cgroups.h"

namespace dcprof::cli {
namespace {

constexpr uint64_t kHighestFrequency = 100'000;
constexpr uint64_t kLargestRing = 1 * kGiB;
constexpr uint64_t kSmallestWindow = 256;
constexpr uint64_t kLargestWindow = 128 * kKiB;

uint64_t within(uint64_t value, uint64_t least, uint64_t most) {
    if (value < least || value > most) {
        fail_usage("{} is out of range; choose from {} to {}", value, least, most);
    }
    return value;
}

uint64_t parse_frequency(const std::string& text) {
    std::string number = lower_case(trim(text));
    if (number == "max") {
        const std::string allowed = read_first_line("/proc/sys/kernel/perf_event_max_sample_rate");
        return std::min(parse_unsigned(allowed).value_or(kHighestFrequency), kHighestFrequency);
    }
    if (number.ends_with("hz")) {
        number.resize(number.size() - 2);
    }
    return within(parse_count(number), 1, kHighestFrequency);
}

uint32_t parse_window(const std::string& text) {
    return static_cast<uint32_t>(within(parse_size(text), kSmallestWindow, kLargestWindow));
}

void set_call_graph(const std::string& text, source::Request& request) {
    using enum CallGraph;
    const size_t comma = text.find(',');
    const std::string kind = text.substr(0, comma);
    request.call_graph =
        Choices<CallGraph>{{"none", none}, {"fp", frame_pointers}, {"dwarf", dwarf}}(kind);
    if (comma != std::string::npos) {
        if (request.call_graph != dwarf) {
            fail_usage("only dwarf takes a size; write {}", lower_case(kind));
        }
        request.stack_window = parse_window(text.substr(comma + 1));
    }
}

}  // namespace

void SamplingOptions::declare(Options& options) {
    using Text = const std::string&;
    source::Request& request = chosen_.request;
    options.flag("-a,--all-cpus", all_, "Sample the whole system");
    tasks_.declare(options, {.processes = "-p,--pid", .threads = "-t,--tid", .user = "-u,--uid"});
    options.value("-C,--cpu", "LIST", request.cpus, parse_number_list,
                  "Sample only these CPUs; all that runs there, unless -p, -t or -u is given");
    options.value("-G,--cgroup", "PATH", cgroup_, "Sample a control group and those below it");
    options.repeated("-e,--event", "EVENT", events_,
                     "What to sample; may be repeated (default cycles, else cpu-clock)");
    options.value("-F,--freq", "HZ", chosen_.frequency, parse_frequency,
                  fmt::format("Samples a second on each CPU, or max (default: about {})",
                              record::kDefaultFrequency));
    options.value(
        "-c,--count", "COUNT",
        [this](Text text) { chosen_.period = within(parse_count(text), 1, INT64_MAX); },
        "Events between samples, in place of -F");
    request.call_graph = CallGraph::dwarf;
    options.value(
        "--call-graph", "none|fp|dwarf", [&request](Text text) { set_call_graph(text, request); },
        "How to walk stacks (default dwarf); dwarf,SIZE sets --stack-size");
    options.flag("-g", wants_call_graph_, "Record call graphs, as is the default");
    using enum record::Backend;
    options.choice(
        "--backend", {{"auto", automatic}, {"module", module}, {"bpf", bpf}, {"perf", perf}},
        chosen_.backend, "What takes the samples (default auto: the first of these that can)");
    options.flag("--off-cpu", request.off_cpu, "Record blocked time too, as an event of its own");
    options.flag("--wall", wall_, "The same on cpu-clock, so that running and waiting add up");
    options.value(
        "--ring-size", "SIZE",
        [&request](Text text) { request.ring_bytes = within(parse_size(text), 1, kLargestRing); },
        "Size of each CPU's ring, rounded up to a power of two");
    options.value(
        "-m,--mmap-pages", "PAGES",
        [&request](Text text) {
            const std::optional<uint64_t> pages = parse_unsigned(trim(text));
            const auto page = static_cast<uint64_t>(::getpagesize());
            request.ring_bytes = pages ? page * within(*pages, 1, kLargestRing / page)
                                       : within(parse_size(text), 1, kLargestRing);
        },
        "The same in pages, unless it has a unit");
    options.value("--stack-size", "SIZE", request.stack_window, parse_window,
                  "Most bytes of a stack to copy (default: all that the back end allows)");
}

record::RecorderOptions SamplingOptions::resolve() const {
    if (all_ && tasks_.is_given()) {
        fail_usage("-a and {} exclude each other; give one of them", tasks_.given_name());
    }
    if (chosen_.frequency != 0 && chosen_.period != 0) {
        fail_usage("-F and -c exclude each other; give one of them");
    }
    if (wants_call_graph_ && chosen_.request.call_graph == CallGraph::none) {
        fail_usage("-g and --call-graph none exclude each other; give one of them");
    }
    if (wall_ && !events_.empty()) {
        fail_usage("--wall chooses the event; drop -e, or write --off-cpu");
    }
    if ((chosen_.request.off_cpu || wall_) && !chosen_.request.cpus.empty()) {
        fail_usage("a thread may wake on any CPU, so --off-cpu does not go with -C");
    }
    record::RecorderOptions result = chosen_;
    if (wall_) {
        result.request.off_cpu = true;
        result.request.events = {pmu::timer_event()};
    } else if (!events_.empty()) {
        result.request.events = pmu::parse_events(events_);
    }
    result.request.target = tasks_.target();
    if (!cgroup_.empty()) {
        result.cgroup = process::find_cgroup(cgroup_);
    }
    return result;
}

std::string describe_lost(uint64_t lost, uint64_t of_anyone) {
    return fmt::format("{} lost{}", lost,
                       lost != 0 && of_anyone != 0 ? analysis::kUpperBoundRemark : "");
}

}  // namespace dcprof::cli
