// SPDX-License-Identifier: GPL-2.0-or-later
// Chooses the back end, and connects it to the collector.
#include "collect/recorder.h"

#include <malloc.h>

#include "base/error.h"
#include "base/text.h"
#include "collect/rows_uploader.h"
#include "collect/this_machine.h"
#include "pmu/events.h"
#include "source/device/device_source.h"
#include "source/live/perf_source.h"

namespace dcprof::collect {
namespace {

/// With their indexes, that many rows take about 25 MB.
constexpr size_t kMostCatalogRows = 600'000;
constexpr size_t kRowsForTask = 4;
constexpr size_t kRowsForSymbol = 3;
/// A longer wait is recorded in pieces, so that it shows while it lasts, and survives a kill.
constexpr Nanoseconds kLongestWaitUnseen = 2 * kSecond;
constexpr Nanoseconds kWaitWhileCompiling = 10 * kMillisecond;

/// Reading the CPU time of many processes takes at most one part in so many of a CPU.
constexpr uint64_t kPauseAfterReading = 1000;

/// perf events shorten a copy that would pass the top of the address space, and warn if what is
/// left is no multiple of 8. Only a 32-bit process's stack comes that near, and no attr avoids it.
bool could_panic(const source::Request& request) {
    return request.call_graph == CallGraph::dwarf && request.stack_window == 0 &&
           read_first_line("/proc/sys/kernel/panic_on_warn") == "1";
}

}  // namespace

Recorder::Recorder(RecorderOptions options, binary::ImageCache& images, Catalog& catalog,
                   SampleSink& sink, Notices& notices)
    : options_(std::move(options)),
      images_(images),
      catalog_(catalog),
      notices_(notices),
      cpu_clock_(options_.request.target, options_.cgroup) {
    source::Request& request = options_.request;
    if (request.events.empty()) {
        request.events = pmu::default_events();
        request.events_are_default = true;
    }
    const Rates rates(options_.period, options_.frequency, notices);
    for (Event& event : request.events) {
        event = rates.apply(event);
    }
    if (request.events_are_default) {
        request.timer = rates.apply(pmu::timer_event());
    }
    open_backend(request.timer);

    collector_ = Collector::create({.live = true, .cgroup = options_.cgroup}, images, catalog, sink,
                                   notices);
    Session session = session_on_this_machine();
    session.backend = device_ ? "module" : "perf";
    session.call_graph = request.call_graph;
    session.command_line = options_.command_line;
    collector_->on_session(session, source_->events());
    if (device_ && request.call_graph == CallGraph::dwarf) {
        rows_ = std::make_unique<RowsUploader>(*device_, images_, collector_->cfi(), notices);
        collector_->observe_files(*rows_);
    }
}

Recorder::~Recorder() = default;

void Recorder::open_backend(const Event& timer) {
    const bool automatic = options_.backend == Backend::automatic;
    std::string refusal;
    if (options_.backend == Backend::module || (automatic && source::Device::is_present())) {
        try {
            device_ = std::make_unique<source::Device>();
            source_ = source::open_module(*device_, options_.request, timer, notices_);
            return;
        } catch (const Error& error) {
            if (!automatic) {
                throw;
            }
            device_.reset();
            refusal = error.what();
        }
    }
    if (source::Request& request = options_.request; could_panic(request)) {
        notices_.notice(
            "following frame pointers, because kernel.panic_on_warn is set, and copying a 32-bit "
            "process's stack can make the kernel warn; use the module, or give --stack-size 64K");
        request.call_graph = CallGraph::frame_pointers;
    }
    source_ = source::open_perf_events(options_.request, notices_);
    if (!refusal.empty()) {
        // The advice after the semicolon has just been taken.
        notices_.notice("not using the module: " + refusal.substr(0, refusal.rfind(';')));
    }
}

std::string Recorder::description() const {
    std::vector<std::string> events;
    for (const Event& event : source_->events()) {
        events.push_back(event.off_cpu ? event.name
                         : event.frequency != 0
                             ? fmt::format("{} at {} Hz", event.name, event.frequency)
                         : event.period != 0 ? fmt::format("{} every {}", event.name, event.period)
                                             : event.name);
    }
    return fmt::format("{} with {}", join(events, ", "), device_ ? "the module" : "perf events");
}

void Recorder::start() {
    source_->start(*collector_);
    counted_until_ = monotonic_now();
    next_cut_ = counted_until_ + kLongestWaitUnseen;
    cpu_time_ = read_cpu_time();
}

void Recorder::pump(Nanoseconds timeout, int wake_fd) {
    const bool compiling = rows_ && rows_->is_compiling();
    source_->pump(*collector_, compiling ? std::min(timeout, kWaitWhileCompiling) : timeout,
                  wake_fd);
    if (compiling) {
        rows_->upload_compiled();
    }
}

void Recorder::settle() {
    count_time(false);
    count_losses_of_anyone();
    if (counted_until_ < next_cut_) {
        collector_->settle();
        return;
    }
    next_cut_ = counted_until_ + kLongestWaitUnseen;
    collector_->finish(source_->complete_until());
}

void Recorder::stop() {
    count_time(true);
    source_->stop(*collector_);
    count_losses_of_anyone();
    collector_->finish(source_->complete_until());
    if (rows_) {
        rows_->finish();
    }
}

std::optional<Nanoseconds> Recorder::read_cpu_time() {
    const Nanoseconds began = monotonic_now();
    const std::optional<Nanoseconds> time = cpu_clock_.read();
    next_reading_ = began + (monotonic_now() - began) * kPauseAfterReading;
    return time && options_.time_of_children ? *time + options_.time_of_children() : time;
}

/// Samples are sorted by cgroup only after they have left the rings.
void Recorder::count_losses_of_anyone() {
    const uint64_t counted = catalog_.total(Counter::losses_of_anyone);
    if (!options_.cgroup.empty() && catalog_.lost() > counted) {
        catalog_.count(Counter::losses_of_anyone, catalog_.lost() - counted);
    }
}

void Recorder::count_time(bool must_be_exact) {
    const Nanoseconds now = monotonic_now();
    catalog_.count(Counter::elapsed_ns, now - std::exchange(counted_until_, now));
    const auto used = must_be_exact || now >= next_reading_ ? read_cpu_time() : std::nullopt;
    if (used && cpu_time_ && *used >= *cpu_time_) {
        catalog_.count(Counter::cpu_time_used_ns, *used - *cpu_time_);
        cpu_time_ = used;
    }
}

size_t Recorder::catalog_rows() const {
    return catalog_.stacks().size() + catalog_.locations().size() +
           kRowsForSymbol * catalog_.symbols().size() + kRowsForTask * catalog_.tasks().size();
}

bool Recorder::is_catalog_large() const {
    return catalog_rows() > 2 * rows_carried_over_ + kMostCatalogRows;
}

void Recorder::renew(const std::function<void()>& before,
                     const std::function<void(CatalogCopier&)>& carry_over) {
    count_time(true);
    count_losses_of_anyone();
    collector_->finish(source_->complete_until());
    before();
    collector_->renew([&](CatalogCopier& copier) {
        // Two readings always differ a little, and segments that agree count as one session.
        const Nanoseconds offset = wall_clock_now() - monotonic_now();
        const Nanoseconds known = catalog_.first_session().wall_clock_offset;
        if (std::max(offset, known) - std::min(offset, known) > kSecond) {
            catalog_.set_wall_clock_offset(offset);
        }
        carry_over(copier);
    });
    rows_carried_over_ = catalog_rows();
    ::malloc_trim(0);
}

}  // namespace dcprof::collect
