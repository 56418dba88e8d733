// SPDX-License-Identifier: GPL-2.0-or-later
// Turns a request into the module's configuration, and the module's refusals into advice.
#include "source/module/configure.h"

#include <linux/perf_event.h>

#include <algorithm>
#include <bit>
#include <cerrno>

#include "base/error.h"
#include "source/perf/abilities.h"
#include "source/waits/kinds.h"

namespace dcprof::source {
namespace {

/// A ring need only last until the thread that drains it gets a CPU.
constexpr uint64_t kRingForFrames = 1 * kMiB;
constexpr uint64_t kRingForStackCopies = 4 * kMiB;
constexpr uint64_t kRoomForAllRings = 256 * kMiB;
constexpr uint64_t kSmallestDeviceRing = 4 * kKiB;
/// Small enough that the records are still in the CPU's cache when they are read.
constexpr uint64_t kWatermark = 512 * kKiB;

/// What only perf events can do for this event, if anything.
const char* beyond_the_module(const Event& event) {
    // With P, only perf events can find out how precise a counter can be. A clock has no choice.
    if (event.precise > 0 && !(event.most_precise && event.type == PERF_TYPE_SOFTWARE)) {
        return "sample precisely";
    }
    if (event.group != 0) {
        return "read groups of events";
    }
    if (event.has_aux) {
        return "store hardware traces";
    }
    if (event.config3 != 0 || event.exclusive || !event.idle || !event.host) {
        return "apply these modifiers";
    }
    return nullptr;
}

dcprof_event to_device_event(const Event& event, const dcprof_info& info) {
    if (const char* lack = beyond_the_module(event)) {
        fail_and_advise("use --backend perf", "event {}: the module does not {}", event.name, lack);
    }
    const bool too_fast = event.period == 0 ? event.frequency > info.max_frequency
                                            : event.counts_nanoseconds() &&
                                                  event.period < kSecond / info.max_frequency;
    if (too_fast) {
        fail_and_advise("lower the rate",
                        "event {}: the module takes at most {} samples a second on each CPU",
                        event.name, info.max_frequency);
    }
    return {.type = event.type,
            .flags = (event.user ? DCPROF_EVENT_USER : 0) |
                     (event.kernel ? DCPROF_EVENT_KERNEL : 0) |
                     (event.period == 0 ? DCPROF_EVENT_FREQUENCY : 0),
            .config = event.config,
            .config1 = event.config1,
            .config2 = event.config2,
            .period = event.period == 0 ? event.frequency : event.period};
}

uint32_t ring_bytes_for(const Request& request, const dcprof_info& info) {
    const uint64_t usual = request.call_graph == CallGraph::dwarf
                               ? std::clamp(std::bit_floor(kRoomForAllRings / info.nr_cpus),
                                            kRingForFrames, kRingForStackCopies)
                               : kRingForFrames;
    if (request.ring_bytes > info.max_ring_bytes) {
        fail_and_advise("lower --ring-size", "the module's rings hold at most {}",
                        format_size(info.max_ring_bytes));
    }
    return static_cast<uint32_t>(
        request.ring_bytes == 0 ? usual
                                : std::bit_ceil(std::max(request.ring_bytes, kSmallestDeviceRing)));
}

/// `config` then refers to `target`.
void set_filter(dcprof_config& config, const Target& target, const dcprof_info& info) {
    if (target.ids.size() > info.max_ids) {
        fail_and_advise("name fewer, or use --backend perf",
                        "the module follows at most {} processes or threads", info.max_ids);
    }
    config.ids = reinterpret_cast<uintptr_t>(target.ids.data());
    config.nr_ids = static_cast<uint32_t>(target.ids.size());
    config.uid = target.uid;
    switch (target.kind) {
    case Target::Kind::system:
        config.filter = DCPROF_FILTER_ALL;
        break;
    case Target::Kind::processes:
        config.filter = DCPROF_FILTER_TREES;
        break;
    case Target::Kind::threads:
        config.filter = DCPROF_FILTER_THREADS;
        break;
    case Target::Kind::user:
        config.filter = DCPROF_FILTER_USER;
        break;
    case Target::Kind::command:
        config.filter = DCPROF_FILTER_NEXT_EXEC;
        config.pid = static_cast<uint32_t>(target.ids.front());
        break;
    }
}

dcprof_config to_device_config(const Request& request, const dcprof_info& info) {
    dcprof_config config{.flags = request.off_cpu ? DCPROF_CONFIG_WAITS : 0,
                         .ring_bytes = ring_bytes_for(request, info)};
    config.watermark = static_cast<uint32_t>(std::min<uint64_t>(kWatermark, config.ring_bytes / 4));
    set_filter(config, request.target, info);
    if (request.call_graph == CallGraph::dwarf) {
        config.call_graph = DCPROF_CALL_GRAPH_ROWS;
        config.stack_bytes = request.stack_window == 0
                                 ? info.max_stack_bytes
                                 : std::min(request.stack_window & ~7U, info.max_stack_bytes);
    } else if (request.call_graph == CallGraph::frame_pointers) {
        config.call_graph = DCPROF_CALL_GRAPH_FP;
    }
    return config;
}

bool is_absent_event(int cause) {
    return cause == ENOENT || cause == ENODEV || cause == EOPNOTSUPP;
}

[[noreturn]] void explain_refusal(int cause, uint32_t index, const std::vector<Event>& events) {
    if (cause == ESRCH) {
        fail_and_advise("check its id with ps",
                        "a process or thread to record is no longer running");
    }
    if (index >= events.size()) {
        fail_and_advise(cause == ENOMEM ? "lower --ring-size" : "use --backend perf",
                        "the module cannot record: {}", error_text(cause));
    }
    const std::string& name = events[index].name;
    if (cause == ENOENT || cause == ENODEV) {
        fail_and_advise("see dcprof list, or use -e cpu-clock",
                        "event {}: this machine has no counter for it", name);
    }
    if (cause == EOPNOTSUPP) {
        fail_and_advise("use --backend perf",
                        "event {}: the module samples only the CPU's counters and clocks", name);
    }
    if (cause == EBUSY) {
        fail_and_advise("name fewer events, or multiplex with --backend perf",
                        "event {}: no counter is free", name);
    }
    fail_and_advise("check its terms and its rate", "event {}: the kernel refuses it: {}", name,
                    error_text(cause));
}

/// Past its limit, the kernel would rest the events for the last part of every tick. Returns the
/// rate that took the place of a higher one, or 0.
uint64_t keep_to_kernel_limit(std::vector<Event>& events) {
    const auto highest = static_cast<uint64_t>(live::perf_setting("max_sample_rate", INT32_MAX));
    uint64_t lowered = 0;
    for (Event& event : events) {
        if (event.period == 0 && event.frequency > highest) {
            event.frequency = lowered = highest;
        }
    }
    return lowered;
}

int try_events(const Device& device, const Request& request, Configuration& result) {
    std::vector<dcprof_event> events;
    events.reserve(result.events.size());
    for (Event& event : result.events) {
        events.push_back(to_device_event(event, device.info()));
        event.precise = 0;
    }
    result.config = to_device_config(request, device.info());
    result.config.failed_event = DCPROF_NO_INDEX;
    return device.configure(result.config, events);
}

}  // namespace

Configuration configure_device(const Device& device, const Request& request, Notices& notices) {
    if (!request.cpus.empty()) {
        fail_and_advise("use --backend perf", "the module cannot keep to some CPUs");
    }
    if (request.events.size() > device.info().max_events) {
        fail_and_advise("name fewer, or use --backend perf",
                        "the module samples at most {} events at once", device.info().max_events);
    }
    Configuration result{.events = request.events};
    const uint64_t lowered_to = keep_to_kernel_limit(result.events);
    int cause = try_events(device, request, result);
    if (request.events_are_default && is_absent_event(cause)) {
        result.events = {request.timer};
        keep_to_kernel_limit(result.events);
        cause = try_events(device, request, result);
        if (cause == 0) {
            notices.notice("sampling cpu-clock, because this machine has no hardware counters");
        }
    }
    if (cause == EINVAL && request.off_cpu && result.config.failed_event == DCPROF_NO_INDEX) {
        fail_and_advise("load the one that came with this tool",
                        "this module does not record off-CPU time");
    }
    if (cause != 0) {
        explain_refusal(cause, result.config.failed_event, result.events);
    }
    // Whether the counters are free shows only at the start, too late to try perf events.
    if (std::any_of(result.events.begin(), result.events.end(),
                    [](const Event& event) { return event.type != PERF_TYPE_SOFTWARE; })) {
        start_device(device, result.events);
        device.stop();
    }
    if (lowered_to != 0) {
        notices.notice(
            fmt::format("sampling at {} Hz, the most that kernel.perf_event_max_sample_rate allows",
                        lowered_to));
    }
    if (request.off_cpu) {
        std::ranges::copy(waits::events(), std::back_inserter(result.events));
    }
    return result;
}

void start_device(const Device& device, const std::vector<Event>& events) {
    dcprof_start start{};
    if (const int cause = device.start(start); cause != 0) {
        explain_refusal(cause, start.failed_event, events);
    }
}

}  // namespace dcprof::source
