// SPDX-License-Identifier: GPL-2.0-or-later
// Joins the parts, and keeps them going:
//
//   sample rings    -> Drainer (trims, drops)  --+
//   side-band rings -> Drainer (catches files) --+-> Feed (orders, filters, decodes) -> sink
#include "source/live/perf_source.h"

#include <poll.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/error.h"
#include "source/live/clocks.h"
#include "source/live/feed.h"
#include "source/live/samplers.h"

namespace dcprof::source {
namespace live {
namespace {

constexpr Nanoseconds kUsualWait = 100 * kMillisecond;
/// At a low rate, samples are left to gather for so long, or until they take so much room.
constexpr Nanoseconds kWaitAtLowRate = 500 * kMillisecond;
constexpr size_t kBytesAtLowRate = 4 * kMiB;
/// A record gets its time a moment before it can be read.
constexpr Nanoseconds kTimeInFlight = 2 * kMillisecond;
constexpr Nanoseconds kCheckInterval = kSecond;
constexpr int kAttachAttempts = 3;

class PerfSource final : public LiveSource {
public:
    PerfSource(const Request& request, Notices& notices);

    const std::vector<Event>& events() const override { return plan_.events(); }
    void start(RecordSink& sink) override;
    void pump(RecordSink& sink, Nanoseconds timeout, int wake_fd) override;
    void stop(RecordSink& sink) override;

private:
    std::vector<pid_t> threads_to_follow() const;
    std::unique_ptr<Samplers> open_samplers();
    void hand_out_rings();
    Nanoseconds collect(Nanoseconds since);
    void follow_hotplug(RecordSink& sink, bool thoroughly);
    void count_lost(const perf::EventLayout& layout, uint64_t lost, RecordSink& sink);
    void count_totals(RecordSink& sink);
    void forget_unmapped_files(RecordSink& sink);

    Notices& notices_;
    Plan plan_;
    Family family_;
    std::shared_ptr<MappedFiles> files_ = std::make_shared<MappedFiles>();
    std::unique_ptr<Samplers> samplers_;
    Drainer samples_;
    Drainer side_band_;
    std::unique_ptr<Feed> feed_;

    Nanoseconds longest_wait_ = plan_.is_rate_low() ? kWaitAtLowRate : kUsualWait;
    size_t rings_handed_out_ = 0;
    std::vector<uint32_t> online_;
    std::set<uint32_t> given_up_;  ///< CPUs that came online and could not be sampled.
    std::vector<Totals> counted_;
    Nanoseconds passed_ = 0;
    Nanoseconds last_check_ = 0;
    Nanoseconds last_cpu_list_ = 0;
    Nanoseconds last_sweep_ = 0;
};

PerfSource::PerfSource(const Request& request, Notices& notices)
    : notices_(notices),
      plan_(request, Abilities::probe(), notices),
      family_(request.target),
      samplers_(open_samplers()),
      samples_(samplers_->layout(), {.ready_bytes = plan_.is_rate_low() ? kBytesAtLowRate : 0}),
      side_band_(samplers_->layout(),
                 {.ready_bytes = SIZE_MAX,
                  .inspect = [files = files_, layout = samplers_->layout()](
                                 auto record) { catch_file(record, layout, *files); }}),
      online_(online_cpus()),
      counted_(samplers_->layout().events().size()) {
    plan_.explain_sizes(notices);
    hand_out_rings();
}

std::vector<pid_t> PerfSource::threads_to_follow() const {
    const bool is_needed = std::any_of(plan_.groups().begin(), plan_.groups().end(),
                                       [](const Group& group) { return group.follows_threads; });
    return is_needed ? family_.threads() : std::vector<pid_t>{};
}

/// A thread that starts meanwhile may or may not have inherited the events, and there is no way to
/// ask. So all is done again.
std::unique_ptr<Samplers> PerfSource::open_samplers() {
    for (int attempt = 1;; attempt++) {
        const std::vector<pid_t> before = threads_to_follow();
        std::unique_ptr<Samplers> samplers = open_within_locked_memory(plan_, before);
        const std::set<pid_t> known(before.begin(), before.end());
        const std::vector<pid_t> after = threads_to_follow();
        if (std::all_of(after.begin(), after.end(),
                        [&](pid_t tid) { return known.contains(tid); })) {
            return samplers;
        }
        if (attempt == kAttachAttempts) {
            notices_.warning("threads that started while dcprof was attaching may be left out");
            return samplers;
        }
    }
}

void PerfSource::hand_out_rings() {
    samples_.set_layout(samplers_->layout());
    side_band_.set_layout(samplers_->layout());
    for (; rings_handed_out_ < samplers_->rings().size(); rings_handed_out_++) {
        Samplers::OwnedRing& next = samplers_->rings()[rings_handed_out_];
        (next.output == Group::Output::side_band ? side_band_ : samples_).add(next.ring, next.cpu);
    }
}

void PerfSource::start(RecordSink& sink) {
    const bool is_command = plan_.target().kind == Target::Kind::command;
    feed_ = std::make_unique<Feed>(samplers_->layout(),
                                   Feed::Options{.waits_for_exec = is_command,
                                                 .filters = plan_.needs_filter(),
                                                 .leaves_losses = plan_.abilities().lost_totals},
                                   family_, *files_, sink);
    // In this order no mapping is missed, and none is newer than a sample without its record.
    samplers_->enable(Group::Output::side_band);
    if (!is_command) {
        Census(family_.processes(), *files_).pass_on(*files_, sink);
    }
    if (std::any_of(events().begin(), events().end(),
                    [](const Event& one) { return one.has_aux; })) {
        sink.on_note(describe_trace_clock());
    }
    samplers_->enable(Group::Output::aux);
    samplers_->enable(Group::Output::samples);
    passed_ = last_check_ = last_sweep_ = monotonic_now();
}

/// Returns the time up to which nothing is missing. What a sample depends on was written before it,
/// so the side band is read last.
Nanoseconds PerfSource::collect(Nanoseconds since) {
    const Batch samples = samples_.take(since);
    const Batch side_band = side_band_.take(samples.complete_until);
    feed_->add(side_band);
    feed_->add(samples);
    if (!samples.traces.empty()) {
        samplers_->resume_traces();
    }
    if (side_band.full_at) {
        feed_->mend_gap(*side_band.full_at);
    }
    return std::min(samples.complete_until, side_band.complete_until);
}

void PerfSource::pump(RecordSink& sink, Nanoseconds timeout, int wake_fd) {
    std::array<pollfd, 2> waiting = {{{samples_.ready_fd(), POLLIN, 0}, {wake_fd, POLLIN, 0}}};
    timeout = std::min(timeout, longest_wait_);
    ::poll(waiting.data(), waiting.size(),
           static_cast<int>((timeout + kMillisecond - 1) / kMillisecond));

    const Nanoseconds now = monotonic_now();
    const Nanoseconds complete = collect(now - kUsualWait / 2) - kTimeInFlight;
    const bool is_check_due = now - last_check_ >= kCheckInterval;
    if (is_check_due || now - last_cpu_list_ >= kUsualWait / 2) {
        follow_hotplug(sink, is_check_due);
        last_cpu_list_ = now;
    }
    feed_->flush(on_record_clock(complete));
    passed_ = std::max(passed_, complete);
    files_->release_idle(passed_, sink);

    // Events that follow threads can be far too many to read every second.
    if (feed_->take_loss() || (is_check_due && plan_.abilities().whole_cpus)) {
        count_totals(sink);
    }
    if (is_check_due) {
        last_check_ = now;
        forget_unmapped_files(sink);
    }
}

void PerfSource::follow_hotplug(RecordSink& sink, bool thoroughly) {
    std::vector<uint32_t> online = online_cpus();
    const bool has_changed = online != online_;
    if (!has_changed && !thoroughly) {
        return;
    }
    online_ = std::move(online);
    if (has_changed) {
        given_up_.clear();
    }
    samplers_->close_ended(online_);
    bool was_unwatched = false;
    for (const uint32_t cpu : online_) {
        if (samplers_->is_open_on(cpu) || given_up_.contains(cpu)) {
            continue;
        }
        was_unwatched = true;
        std::string problem = "no more memory may be locked for its rings";
        try {
            family_.catch_up();
            if (samplers_->open_on(cpu, threads_to_follow())) {
                continue;
            }
        } catch (const Error& error) {
            problem = error.what();
        }
        given_up_.insert(cpu);
        sink.on_count(Counter::cpus_not_sampled, 1, 0);
        notices_.warning(fmt::format("CPU {} came online and is not sampled: {}", cpu, problem));
    }
    if (was_unwatched) {
        hand_out_rings();
        feed_->mend_gap(on_record_clock(passed_));
    }
}

void PerfSource::count_lost(const perf::EventLayout& layout, uint64_t lost, RecordSink& sink) {
    if (layout.event == perf::kNoEvent) {
        sink.on_count(Counter::side_records_lost, lost, 0);
        return;
    }
    // At high rates, some kernels also count samples as lost that had room.
    const Counter cause =
        samples_.may_have_overflowed() ? Counter::lost_ring_full : Counter::lost_by_hardware;
    sink.on_count(cause, lost, layout.event);
    if (plan_.needs_filter() && !layout.attr.has(perf::flag::kInherit)) {
        sink.on_note("whole CPUs were sampled, so some lost samples may be other processes'");
    }
}

void PerfSource::count_totals(RecordSink& sink) {
    const std::vector<Totals> totals = samplers_->totals();
    for (const perf::EventLayout& layout : samplers_->layout().events()) {
        const Totals more = totals[layout.index] - counted_[layout.index];
        if (more.lost != 0) {
            count_lost(layout, more.lost, sink);
        }
        const bool is_event = layout.event != perf::kNoEvent;
        if (is_event && layout.attr.type != event_type::kSoftware && more.enabled != 0) {
            sink.on_count(Counter::time_enabled_ns, more.enabled, layout.event);
            sink.on_count(Counter::time_running_ns, more.running, layout.event);
        }
        counted_[layout.index] += more;
    }
}

void PerfSource::forget_unmapped_files(RecordSink& sink) {
    // All that was in the rings at the last sweep has long been passed on.
    if (passed_ < last_sweep_ + kCheckInterval || !files_->wants_sweep()) {
        return;
    }
    std::unordered_set<uint64_t> inodes;
    for (const pid_t pid : family_.processes()) {
        pid_t tid = 0;
        for (const process::ProcMapping& entry : mappings_of(pid, tid)) {
            inodes.insert(entry.inode);
        }
    }
    files_->sweep(inodes, sink);
    last_sweep_ = monotonic_now();
}

void PerfSource::stop(RecordSink& sink) {
    samplers_->disable();
    // A full queue leaves the rings as they are, until it has been passed on.
    for (const Nanoseconds end = monotonic_now(); passed_ < end;) {
        passed_ = collect(end);
        feed_->flush(on_record_clock(passed_));
    }
    feed_->finish();
    count_totals(sink);
}

}  // namespace
}  // namespace live

std::unique_ptr<LiveSource> open_perf_events(const Request& request, Notices& notices) {
    live::raise_limits();
    return std::make_unique<live::PerfSource>(request, notices);
}

}  // namespace dcprof::source
