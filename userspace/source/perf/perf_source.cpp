// SPDX-License-Identifier: GPL-2.0-or-later
// Joins the parts, and keeps them going:
//
//   sample rings    -> Drainer (trims, thins)  --+
//   switch rings    -> Drainer                 --+
//   side-band rings -> Drainer (catches files) --+-> Feed (orders, filters, decodes) -> Resolver
#include "source/perf/perf_source.h"

#include <poll.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/error.h"
#include "perf_event/clocks.h"
#include "process/process_list.h"
#include "source/perf/feed.h"
#include "source/perf/side_band.h"

namespace dcprof::source {
namespace live {
namespace {

constexpr Nanoseconds kUsualWait = 100 * kMillisecond;
constexpr Nanoseconds kWaitInHurry = 10 * kMillisecond;
/// At a low rate, samples are left to gather for so long, or until they take so much room.
constexpr Nanoseconds kWaitAtLowRate = 500 * kMillisecond;
constexpr size_t kBytesAtLowRate = 4 * kMiB;
/// A record gets its time a moment before it can be read.
constexpr Nanoseconds kTimeInFlight = 2 * kMillisecond;
constexpr Nanoseconds kCheckInterval = kSecond;
constexpr int kAttachRounds = 4;

class PerfSource final : public LiveSource {
public:
    PerfSource(const Request& request, Notices& notices, std::unique_ptr<Programs> programs);

    const std::vector<Event>& events() const override { return plan_.events(); }
    void start(collect::Collector& collector) override;
    void pump(Nanoseconds timeout, int wake_fd) override;
    void stop() override;
    void pass_open_waits() override;

private:
    Threads threads_to_follow();
    std::unique_ptr<Samplers> open_samplers();
    void hand_out_rings();
    Nanoseconds take_batches(Nanoseconds since);
    void follow_hotplug(bool thoroughly);
    void follow_new_logins();
    void count_times();
    void forget_unmapped_files();

    Notices& notices_;
    std::unique_ptr<Programs> programs_;
    Plan plan_;
    ProcessTree tree_;
    SampleFilter filter_;
    std::shared_ptr<MappedFiles> files_ = std::make_shared<MappedFiles>();
    std::unique_ptr<Samplers> samplers_;
    SideBand inspector_{plan_.target(), *files_};
    Drainer samples_;
    Drainer side_band_;
    std::optional<Drainer> switches_;
    Losses losses_{plan_, *samplers_, samples_};
    std::optional<perf::Resolver> own_resolver_;
    perf::Resolver* resolver_ = nullptr;
    std::optional<Waits> waits_;
    bool seeks_blocked_ = false;
    std::unique_ptr<Feed> feed_;

    Nanoseconds longest_wait_ = plan_.is_rate_low() ? kWaitAtLowRate : kUsualWait;
    bool is_in_hurry_ = programs_ != nullptr;
    size_t rings_handed_out_ = 0;
    std::vector<uint32_t> online_;
    std::set<uint32_t> given_up_;  ///< CPUs that came online and could not be sampled.
    std::vector<perf::Totals> counted_;
    Nanoseconds passed_ = 0;
    Nanoseconds last_check_ = 0;
    Nanoseconds last_cpu_list_ = 0;
    Nanoseconds last_sweep_ = 0;
};

PerfSource::PerfSource(const Request& request, Notices& notices, std::unique_ptr<Programs> programs)
    : notices_(notices),
      programs_(std::move(programs)),
      plan_(request, Abilities::probe(), notices, programs_.get()),
      tree_(request.target, plan_.abilities().whole_cpus),
      filter_(plan_.target(), tree_, plan_.needs_filter(),
              programs_ ? programs_->strangers() : std::span<uint64_t>()),
      samplers_(open_samplers()),
      samples_(samplers_->layout(), {.ready_bytes = plan_.is_rate_low() ? kBytesAtLowRate : 0,
                                     .strangers = &filter_.strangers(),
                                     .event_of_anyone = plan_.event_of_anyone(),
                                     .programs = programs_.get()}),
      side_band_(
          samplers_->layout(),
          {.ready_bytes = SIZE_MAX, .inspect = std::bind_front(&SideBand::inspect, &inspector_)}),
      online_(online_cpus()),
      counted_(samplers_->layout().events().size()) {
    plan_.explain_sizes(notices);
    if (request.off_cpu && !programs_) {
        switches_.emplace(samplers_->layout(), Drainer::Options{.ready_bytes = SIZE_MAX});
    }
    hand_out_rings();
}

Threads PerfSource::threads_to_follow() {
    return std::ranges::any_of(plan_.groups(), &Group::follows_threads)
               ? tree_.keep_permitted(process::threads_of(tree_.processes()), notices_)
               : Threads();
}

/// A thread that starts meanwhile may or may not have inherited the events, and there is no way to
/// ask. So it gets its own too, and the filter drops what comes twice.
std::unique_ptr<Samplers> PerfSource::open_samplers() {
    const Threads first = threads_to_follow();
    std::unique_ptr<Samplers> samplers = open_within_locked_memory(plan_, first);
    std::set<pid_t> known(first.begin(), first.end());
    const Target::Kind kind = plan_.target().kind;
    for (int round = 1; round < kAttachRounds && !known.empty() && kind != Target::Kind::command;
         round++) {
        tree_.catch_up();
        std::vector<pid_t> late = threads_to_follow();
        std::erase_if(late, [&](pid_t tid) { return !known.insert(tid).second; });
        if (late.empty()) {
            break;
        }
        filter_.expect_duplicates();
        samplers->attach(late);
    }
    return samplers;
}

void PerfSource::hand_out_rings() {
    samples_.set_layout(samplers_->layout());
    side_band_.set_layout(samplers_->layout());
    if (switches_) {
        switches_->set_layout(samplers_->layout());
    }
    for (; rings_handed_out_ < samplers_->rings().size(); rings_handed_out_++) {
        Samplers::OwnedRing& next = samplers_->rings()[rings_handed_out_];
        Drainer& drainer = next.output == Group::Output::side_band               ? side_band_
                           : next.output == Group::Output::switches && switches_ ? *switches_
                                                                                 : samples_;
        drainer.add(next.ring, next.cpu);
    }
}

void PerfSource::start(collect::Collector& collector) {
    const auto is_target = [this](uint32_t pid, uint32_t tid) {
        return !filter_.sees_strangers() ||
               filter_.is_target({perf::on_record_clock(passed_), pid, tid});
    };
    resolver_ =
        programs_ ? &programs_->start(collector, is_target) : &own_resolver_.emplace(collector);
    if (programs_) {
        files_->observe(std::bind_front(&Programs::on_mapped, programs_.get()));
    }
    const bool is_command = plan_.target().kind == Target::Kind::command;
    if (switches_) {
        waits_.emplace(plan_, tree_, filter_, *resolver_);
    }
    feed_ =
        std::make_unique<Feed>(samplers_->layout(),
                               Feed::Parts{tree_, filter_, *files_, losses_,
                                           waits_ ? &*waits_ : nullptr, plan_.event_of_anyone()},
                               *resolver_);
    // In this order no mapping is missed, and none is newer than a sample without its record.
    samplers_->enable(Group::Output::side_band);
    if (!is_command) {
        const std::vector<pid_t> running =
            filter_.sees_strangers() ? process::all_processes() : std::vector<pid_t>{};
        tree_.catch_up();
        filter_.note_strangers(running);
        ProcessScan(tree_.processes(), *files_).pass_on(*resolver_);
    } else if (programs_) {
        filter_.note_strangers(process::all_processes());
    }
    if (std::ranges::any_of(events(), &Event::has_aux)) {
        resolver_->log().add_note(perf::describe_trace_clock());
    }
    samplers_->enable(Group::Output::aux);
    samplers_->enable(Group::Output::switches);
    samplers_->enable(Group::Output::samples);
    if (programs_) {
        programs_->enable();
    }
    passed_ = last_check_ = last_sweep_ = monotonic_now();
    seeks_blocked_ = !is_command;
}

/// Returns the time up to which nothing is missing. What a sample depends on was written before it,
/// so the side band is read last.
Nanoseconds PerfSource::take_batches(Nanoseconds since) {
    const Batch samples = samples_.take(since);
    const Batch switches =
        switches_ ? switches_->take(samples.complete_until) : Batch{.complete_until = UINT64_MAX};
    const Batch side_band = side_band_.take(samples.complete_until);
    inspector_.pass_on_moved_text(resolver_->collector());
    for (const Batch* batch : {&samples, &side_band}) {
        losses_.count(*batch, resolver_->log());
    }
    for (const Batch* batch : {&side_band, &samples, &switches}) {
        feed_->add(*batch);
    }
    if (!samples.aux.empty()) {
        samplers_->resume_traces();
    }
    if (side_band.full_at) {
        feed_->mend_gap(*side_band.full_at);
    }
    if (switches.full_at) {
        feed_->mend_waits(*switches.full_at);
    }
    // Some kernels also lose records that had room.
    for (const Batch::Overflow& round : switches.overflows) {
        if (round.lost_before != 0 && waits_ && !waits_->is_cut()) {
            feed_->mend_waits(round.first);
        }
    }
    return std::min({samples.complete_until, switches.complete_until, side_band.complete_until});
}

void PerfSource::pump(Nanoseconds timeout, int wake_fd) {
    // Not in start(), which must return as soon as sampling has begun: --duration counts from then.
    if (std::exchange(seeks_blocked_, false) && waits_) {
        waits_->add_blocked(perf::on_record_clock(passed_));
        return;
    }
    const int bell = programs_ && !is_in_hurry_ ? programs_->bell_fd() : -1;
    std::array<pollfd, 3> waiting = {
        {{samples_.ready_fd(), POLLIN, 0}, {wake_fd, POLLIN, 0}, {bell, POLLIN, 0}}};
    timeout = std::min(timeout, is_in_hurry_ ? kWaitInHurry : longest_wait_);
    ::poll(waiting.data(), waiting.size(),
           static_cast<int>((timeout + kMillisecond - 1) / kMillisecond));

    const Nanoseconds now = monotonic_now();
    const Nanoseconds complete =
        take_batches(is_in_hurry_ ? now : now - std::min(timeout, kUsualWait) / 2) - kTimeInFlight;
    const bool is_check_due = now - last_check_ >= kCheckInterval;
    if (is_check_due || now - last_cpu_list_ >= longest_wait_ / 2) {
        follow_hotplug(is_check_due);
        last_cpu_list_ = now;
    }
    feed_->flush(perf::on_record_clock(complete));
    passed_ = std::max(passed_, complete);
    files_->release_idle(passed_, resolver_->collector());
    is_in_hurry_ = programs_ && programs_->catch_up(plan_.is_rate_low());
    if (!is_check_due) {
        return;
    }
    last_check_ = now;
    // Events that follow threads can be far too many to read every second.
    if (plan_.abilities().whole_cpus) {
        count_times();
    } else if (plan_.target().kind == Target::Kind::user) {
        follow_new_logins();
    }
    forget_unmapped_files();
}

/// Without whole CPUs, a process of the user that descends from none of the others goes unseen.
void PerfSource::follow_new_logins() {
    const std::vector<pid_t> pids = tree_.catch_up();
    if (pids.empty()) {
        return;
    }
    filter_.expect_duplicates();
    samplers_->attach(tree_.keep_permitted(process::threads_of(pids), notices_));
    hand_out_rings();
    ProcessScan(pids, *files_).pass_on(*resolver_);
}

void PerfSource::follow_hotplug(bool thoroughly) {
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
            tree_.catch_up();
            if (samplers_->open_on(cpu, threads_to_follow())) {
                continue;
            }
        } catch (const Error& error) {
            problem = error.what();
        }
        given_up_.insert(cpu);
        resolver_->log().count(Counter::cpus_not_sampled, 1);
        notices_.warning(fmt::format("CPU {} came online and is not sampled: {}", cpu, problem));
    }
    if (was_unwatched) {
        hand_out_rings();
        feed_->mend_gap(perf::on_record_clock(passed_));
    }
}

/// Tells for how long each event had a counter.
void PerfSource::count_times() {
    if (std::ranges::all_of(events(),
                            [](const Event& one) { return one.type == event_type::kSoftware; })) {
        return;
    }
    std::vector<perf::Totals> totals(counted_.size());
    for (const uint32_t cpu : samplers_->cpus()) {
        const std::vector<perf::Totals> here = samplers_->totals_on(cpu);
        for (size_t attr = 0; attr < totals.size(); attr++) {
            totals[attr] += here[attr];
        }
    }
    for (const perf::EventLayout& layout : samplers_->layout().events()) {
        const perf::Totals more = totals[layout.index] - counted_[layout.index];
        const bool is_event = layout.event != perf::kNoEvent;
        if (is_event && layout.attr.type != event_type::kSoftware && more.enabled != 0) {
            resolver_->log().count(Counter::time_enabled_ns, more.enabled, layout.event);
            resolver_->log().count(Counter::time_running_ns, more.running, layout.event);
        }
        counted_[layout.index] += more;
    }
}

void PerfSource::forget_unmapped_files() {
    // All that was in the rings at the last sweep has long been passed on.
    if (passed_ < last_sweep_ + kCheckInterval || !files_->wants_sweep()) {
        return;
    }
    std::unordered_set<uint64_t> inodes;
    for (const pid_t pid : tree_.processes()) {
        pid_t tid = 0;
        for (const process::ProcMapping& entry : mappings_of(pid, tid)) {
            inodes.insert(entry.inode);
        }
    }
    files_->sweep(inodes, resolver_->collector());
    last_sweep_ = monotonic_now();
}

void PerfSource::pass_open_waits() {
    programs_ ? programs_->pass_open_waits()
              : resolver_->pass_open_waits(perf::on_record_clock(passed_));
}

void PerfSource::stop() {
    if (programs_) {
        programs_->disable();
    }
    const Nanoseconds stopped = monotonic_now();
    samplers_->disable();
    // A full queue leaves the rings as they are, until it has been passed on.
    for (const Nanoseconds end = monotonic_now(); passed_ < end;) {
        passed_ = take_batches(end);
        feed_->flush(perf::on_record_clock(passed_));
    }
    feed_->finish();
    passed_ = stopped;
    programs_ ? programs_->stop() : pass_open_waits();
    losses_.count_rest(resolver_->log());
    count_times();
}

}  // namespace
}  // namespace live

std::unique_ptr<LiveSource> open_perf_events(const Request& request, Notices& notices,
                                             std::unique_ptr<live::Programs> programs) {
    live::raise_limits();
    return std::make_unique<live::PerfSource>(request, notices, std::move(programs));
}

}  // namespace dcprof::source
