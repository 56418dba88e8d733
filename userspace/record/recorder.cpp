// SPDX-License-Identifier: GPL-2.0-or-later
// Chooses the back end, and connects it to the collector.
#include "record/recorder.h"

#include <malloc.h>

#include "base/error.h"
#include "base/text.h"
#include "model/wait_marks.h"
#include "perf_event/clocks.h"
#include "pmu/events.h"
#include "source/bpf/bpf_source.h"
#include "source/module/device.h"
#include "source/module/module_source.h"
#include "source/perf/abilities.h"
#include "source/perf/perf_source.h"

namespace dcprof::record {
namespace {

/// A longer wait is recorded in pieces, so that it shows while it lasts, and survives a kill.
constexpr Nanoseconds kLongestWaitUnseen = 2 * kSecond;

/// Reading the CPU time of many processes takes at most one part in so many of a CPU.
constexpr uint64_t kPauseAfterReading = 1000;

/// perf events shorten a copy that would pass the top of the address space, and warn if what is
/// left is no multiple of 8. Only a 32-bit process's stack comes that near, and no attr avoids it.
bool could_panic(const source::Request& request) {
    return request.call_graph == CallGraph::dwarf && request.stack_window == 0 &&
           read_first_line("/proc/sys/kernel/panic_on_warn") == "1";
}

void keep_to_chosen_cpus(source::Request& request) {
    source::live::require_online(request.cpus);
    for (size_t index = 0; !request.cpus.empty() && index < request.events.size(); ++index) {
        Event& event = request.events[index];
        if (event.cpus = source::live::cpus_of(event, request.cpus); event.cpus.empty()) {
            fail("none of the chosen CPUs has the event {}; name another with -e", event.name);
        }
    }
    request.timer.cpus = request.cpus;
}

}  // namespace

std::string_view name_of(Backend backend) {
    return backend == Backend::module ? "the module"
           : backend == Backend::bpf  ? "BPF"
                                      : "perf events";
}

Recorder::Recorder(RecorderOptions options, images::ImageCache& images, store::BlockSink& sink,
                   Notices& notices)
    : options_(std::move(options)),
      notices_(notices),
      cpu_clock_(options_.request.target, options_.cgroup) {
    source::Request& request = options_.request;
    if (request.events.empty()) {
        request.events = pmu::default_events();
        request.events_are_default = true;
    }
    set_rates(request, options_.period, options_.frequency, notices);
    keep_to_chosen_cpus(request);
    options_.backend = open_backend();

    Session& session = options_.session;
    describe_this_machine(session);
    session.backend = options_.backend == Backend::module ? "module"
                      : options_.backend == Backend::bpf  ? "bpf"
                                                          : "perf";
    session.call_graph = request.call_graph;
    collector_.emplace(
        collect::CollectorOptions{
            .live = true, .cgroup = options_.cgroup, .labels = options_.labels},
        session, images, sink);
    for (const Event& event : source_->events()) {
        collector_->log().add_event(event);
    }
}

Backend Recorder::open_backend() {
    const bool automatic = options_.backend == Backend::automatic;
    std::vector<std::string> refusals;
    const auto opened = [&](Backend backend) {
        for (const std::string& refusal : refusals) {
            notices_.notice(refusal);
        }
        return backend;
    };
    if (options_.backend == Backend::module || (automatic && source::Device::is_present())) {
        try {
            source_ = source::open_module(options_.request, notices_);
            return Backend::module;
        } catch (const Error& error) {
            if (!automatic) {
                throw;
            }
            refusals.push_back(fmt::format("not using the module: {}", error.cause()));
        }
    }
    if (options_.backend == Backend::bpf || automatic) {
        try {
            source_ = source::open_bpf(options_.request, notices_);
            return opened(Backend::bpf);
        } catch (const Error& error) {
            if (!automatic) {
                throw Error(fmt::format("cannot use BPF: {}", error.what()), error.exit_status());
            }
            refusals.push_back(fmt::format("not using BPF: {}", error.cause()));
        }
    }
    if (source::Request& request = options_.request; could_panic(request)) {
        notices_.notice(
            "following frame pointers, because kernel.panic_on_warn is set, and copying a 32-bit "
            "process's stack can make the kernel warn; use the module, or give --stack-size 64K");
        request.call_graph = CallGraph::frame_pointers;
    }
    source_ = source::open_perf_events(options_.request, notices_);
    return opened(Backend::perf);
}

std::string Recorder::description() const {
    std::vector<std::string> events;
    for (const Event& event : source_->events()) {
        if (event.name == kWakeUpEvent || event.name == kRunnableEvent) {
            continue;
        }
        events.push_back(event.off_cpu ? event.name
                         : event.frequency != 0
                             ? fmt::format("{} at {} Hz", event.name, event.frequency)
                         : event.period != 0 ? fmt::format("{} every {}", event.name, event.period)
                                             : event.name);
    }
    return fmt::format("{} with {}", join(events, ", "), name_of(options_.backend));
}

void Recorder::start() {
    source_->start(*collector_);
    counted_until_ = monotonic_now();
    collector_->log().cover(perf::on_record_clock(counted_until_));
    next_cut_ = counted_until_ + kLongestWaitUnseen;
    cpu_time_ = read_cpu_time();
}

void Recorder::pump(Nanoseconds timeout, int wake_fd) {
    source_->pump(std::min(timeout, collector_->runtimes().longest_delay()), wake_fd);
}

void Recorder::flush() {
    store::Log& log = collector_->log();
    // Two readings of the offset always differ a little.
    const Nanoseconds offset = wall_clock_now() - perf::record_clock_now();
    const Nanoseconds known = log.sessions().back().wall_clock_offset;
    if (std::max(offset, known) - std::min(offset, known) > kSecond) {
        end_chunk();
        log.set_wall_clock_offset(offset);
    }
    count_time(false);
    count_losses_of_anyone();
    if (counted_until_ >= next_cut_) {
        next_cut_ = counted_until_ + kLongestWaitUnseen;
        source_->pass_open_waits();
    }
    collector_->flush();
}

void Recorder::end_chunk() {
    count_time(true);
    count_losses_of_anyone();
    source_->pass_open_waits();
    collector_->end_chunk();
    ::malloc_trim(0);
}

void Recorder::stop() {
    count_time(true);
    source_->stop();
    count_losses_of_anyone();
    collector_->flush();
}

std::optional<Nanoseconds> Recorder::read_cpu_time() {
    const Nanoseconds began = monotonic_now();
    const auto time = options_.request.cpus.empty() ? cpu_clock_.read() : std::nullopt;
    next_reading_ = began + (monotonic_now() - began) * kPauseAfterReading;
    return time && options_.time_of_children ? *time + options_.time_of_children() : time;
}

/// Samples are sorted by cgroup only after they have left the rings.
void Recorder::count_losses_of_anyone() {
    store::Log& log = collector_->log();
    const uint64_t counted = log.total(Counter::losses_of_anyone);
    if (!options_.cgroup.empty() && log.lost() > counted) {
        log.count(Counter::losses_of_anyone, log.lost() - counted);
    }
}

void Recorder::count_time(bool must_be_exact) {
    const Nanoseconds now = monotonic_now();
    store::Log& log = collector_->log();
    log.cover(perf::on_record_clock(now));
    log.count(Counter::elapsed_ns, now - std::exchange(counted_until_, now));
    const auto used = must_be_exact || now >= next_reading_ ? read_cpu_time() : std::nullopt;
    if (used && cpu_time_ && *used >= *cpu_time_) {
        log.count(Counter::cpu_time_used_ns, *used - *cpu_time_);
        cpu_time_ = used;
    }
}

}  // namespace dcprof::record
