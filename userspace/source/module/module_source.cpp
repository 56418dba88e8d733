// SPDX-License-Identifier: GPL-2.0-or-later
// Passes on the module's samples, which are resolved already, and sees each cookie through its
// life.
#include "source/module/module_source.h"

#include <poll.h>
#include <sys/mman.h>

#include <deque>
#include <numeric>

#include "base/error.h"
#include "collect/kernel_code.h"
#include "source/kernel_walk.h"
#include "source/list_layouts.h"
#include "source/module/configure.h"
#include "source/module/drain.h"
#include "source/module/stack_copies.h"
#include "source/rows_uploader.h"
#include "source/waits/wait_log.h"

namespace dcprof::source {
namespace {

/// A file is read when a sample first needs it. One that no sample needs for this long was merely
/// mapped, or is another reader's, so its pin may go.
constexpr Nanoseconds kUnneededAfter = kSecond;
constexpr Nanoseconds kDrainInterval = 200 * kMillisecond;
/// A cookie is announced a moment before its first sample is written, and that sample is what
/// has the file read, in a race with whoever may overwrite it.
constexpr Nanoseconds kWaitAfterNewCookie = 5 * kMillisecond;
constexpr Nanoseconds kWaitWhileCompiling = 10 * kMillisecond;
/// An interpreter is found, and most of its code read, only while it runs.
constexpr Nanoseconds kWaitBesideInterpreters = 25 * kMillisecond;
/// However far behind it is, a pump returns after this long, for checkpoints and signals.
constexpr Nanoseconds kLongestPump = 100 * kMillisecond;

constexpr size_t kMostHeld = 32 * kMiB;
constexpr size_t kPrefetchBytes = 2 * kKiB;
constexpr size_t kCacheLine = 64;

/// As memcmp(), without the call.
bool is_same(const dcprof_task& one, const dcprof_task& other) {
    const auto* first = reinterpret_cast<const std::byte*>(&one);
    const auto* second = reinterpret_cast<const std::byte*>(&other);
    uint64_t difference = 0;
#pragma GCC unroll 8
    for (size_t at = 0; at < sizeof one; at += sizeof difference) {
        difference |= load<uint64_t>(first + at) ^ load<uint64_t>(second + at);
    }
    return difference == 0;
}

std::span<const uint64_t> kernel_frames(const dcprof_sample& sample) {
    const std::byte* frames = reinterpret_cast<const std::byte*>(&sample) + sample.frames_at;
    return {reinterpret_cast<const uint64_t*>(frames), sample.nr_kernel};
}

/// Under lockdown a sample in the kernel has no frames there, and is no time of the program's own.
std::span<const uint64_t> kernel_chain(const dcprof_sample& sample) {
    return sample.nr_kernel == 0 && (sample.flags & DCPROF_SAMPLE_KERNEL) != 0
               ? std::span(&collect::kHiddenKernelAddress, 1)
               : kernel_frames(sample);
}

std::span<const Frame> user_frames(const dcprof_sample& sample) {
    return {reinterpret_cast<const Frame*>(kernel_frames(sample).data() + sample.nr_kernel),
            sample.nr_user};
}

class ModuleSource final : public LiveSource {
public:
    ModuleSource(const Request& request, Notices& notices)
        : request_(request),
          notices_(notices),
          configuration_(configure_device(device_, request, notices)),
          drain_(device_, configuration_.config) {}

    const std::vector<Event>& events() const override { return configuration_.events; }
    void start(collect::Collector& collector) override;
    void pump(Nanoseconds timeout, int wake_fd) override;
    void stop() override;
    void pass_open_waits() override;

private:
    struct Announced {
        uint64_t cookie;
        Nanoseconds time;
    };

    /// The thread of the last sample.
    struct LastThread {
        dcprof_task raw{.flags = UINT32_MAX};
        ThreadState state;
    };

    bool pass_next_piece();
    void pass_records(Bytes records, bool may_hold);
    void hold(const std::byte* record);
    void pass_held();
    void pass_sample(const dcprof_sample& sample);
    void pass_beside_waits(const dcprof_sample& sample, const Trace& trace);
    void start_waits();
    void read_thread(const dcprof_task& task);
    void announce(uint64_t cookie);
    void acknowledge_unneeded(Nanoseconds now);
    void pass_counts();

    Request request_;
    Notices& notices_;
    Device device_;
    Configuration configuration_;
    DeviceDrain drain_;
    collect::Collector* collector_ = nullptr;
    std::optional<RowsUploader> rows_;
    StackCopies copies_;
    MemoryMap waiters_;
    std::optional<waits::WaitLog> waits_;
    std::unordered_map<uint32_t, uint64_t> generations_;  ///< By pid, if there are waits.
    std::optional<ListLayouts> lists_;
    std::deque<DrainQueue::Piece> pieces_;
    LastThread thread_;
    std::deque<Announced> announced_;
    std::vector<std::byte> held_;  ///< Records that wait for the kernel's symbols.
    dcprof_stats counted_{};
    uint64_t arrived_ = 0;
    Nanoseconds drained_at_ = 0;
    Nanoseconds next_count_ = 0;
};

void ModuleSource::start(collect::Collector& collector) {
    collector_ = &collector;
    if ((configuration_.config.state & DCPROF_STATE_LOCKED_DOWN) != 0) {
        collector.log().add_note("the kernel is locked down, so samples have no kernel frames");
    }
    collector.announce({.key = FileKey{DCPROF_COOKIE_VDSO32},
                        .kind = ImageKind::vdso,
                        .path = "[vdso32]",
                        .open = [] { return OpenedFile{.problem = Unnamed::file_missing}; }});
    if (configuration_.config.call_graph == DCPROF_CALL_GRAPH_ROWS) {
        images::Files& files = collector.files();
        files.observe(&rows_.emplace(device_, files.images(), collector.cfi(), notices_));
        files.open(kOwnVdso);
    }
    lists_.emplace(collector, std::bind_front(&Device::bind_list, &device_));
    lists_->meet(request_.target);
    start_device(device_, configuration_.events);
    if (request_.off_cpu) {
        start_waits();
    }
}

void ModuleSource::start_waits() {
    waiters_ = {device_.fd(), DCPROF_RING_OFFSET(&configuration_.config, device_.info().nr_cpus),
                sizeof(dcprof_waiters), PROT_READ, MAP_SHARED};
    if (!waiters_) {
        fail("cannot map the module's table of waits: {}", error_text(errno));
    }
    // The table has only the target's threads, but a target's process has others too.
    const auto identify = [this](uint32_t pid, uint32_t tid) -> std::optional<uint64_t> {
        if (const Target& target = request_.target;
            target.kind == Target::Kind::threads && std::ranges::count(target.ids, tid) == 0) {
            return std::nullopt;
        }
        return generations_[pid];
    };
    waits_.emplace(*collector_, request_, *reinterpret_cast<const dcprof_waiters*>(waiters_.data()),
                   identify);
}

void ModuleSource::pass_open_waits() {
    if (waits_) {
        waits_->pass_open();
    }
}

void ModuleSource::pump(Nanoseconds timeout, int wake_fd) {
    const bool compiling = rows_ && rows_->is_compiling();
    const bool has_new_cookie =
        !announced_.empty() && announced_.back().time + kWaitAfterNewCookie > monotonic_now();
    timeout = std::min(timeout, !pieces_.empty() ? 0
                                : has_new_cookie ? kWaitAfterNewCookie
                                : compiling      ? kWaitWhileCompiling
                                                 : kDrainInterval);
    timeout = lists_->was_used() ? std::min(timeout, kWaitBesideInterpreters) : timeout;
    std::array<pollfd, 2> waited{{{drain_.ready_fd(), POLLIN, 0}, {wake_fd, POLLIN, 0}}};
    const timespec time{0, static_cast<long>(timeout)};
    ::ppoll(waited.data(), waited.size(), &time, nullptr);

    const Nanoseconds begun = monotonic_now();
    while (pass_next_piece() && !pieces_.empty() && monotonic_now() - begun < kLongestPump) {
    }
    if (pieces_.empty() && held_.empty()) {
        acknowledge_unneeded(drained_at_);
    }
    if (compiling) {
        rows_->upload_compiled();
    }
    if (begun >= next_count_) {
        next_count_ = begun + kDrainInterval;
        pass_counts();
    }
}

void ModuleSource::stop() {
    if (waits_) {
        waits_->before_stop();
    }
    device_.stop();
    while (pass_next_piece()) {
    }
    pass_held();
    if (waits_) {
        waits_->after_stop();
    }
    pass_counts();
    // The counts are exact only now. `kept` is not consulted: it is among what is being checked.
    const uint64_t accounted =
        std::accumulate(std::begin(counted_.lost), std::end(counted_.lost), __u64{arrived_});
    if (counted_.taken > accounted) {
        collector_->log().count(Counter::lost_unaccounted, counted_.taken - accounted);
    }
    if (rows_) {
        rows_->finish();
    }
}

/// Returns false if there is none, not even in the rings.
bool ModuleSource::pass_next_piece() {
    const bool may_hold = held_.size() < kMostHeld && collector_->kernel().is_being_read();
    if (!may_hold) {
        pass_held();
    }
    if (pieces_.empty()) {
        drained_at_ = monotonic_now();
        std::ranges::move(drain_.take(), std::back_inserter(pieces_));
    }
    if (pieces_.empty()) {
        return false;
    }
    pass_records(pieces_.front().records, may_hold);
    pieces_.pop_front();
    return true;
}

void ModuleSource::pass_records(Bytes records, bool may_hold) {
    const std::byte* const end = records.data() + records.size();
    const std::byte* fetched = records.data();
    for (const std::byte* at = records.data(); at < end;) {
        const auto record = load<dcprof_record>(at);
        // Another CPU wrote these, and frames are read backwards, which no hardware foresees.
        for (; fetched < at + record.size + kPrefetchBytes && fetched < end;
             fetched += kCacheLine) {
            __builtin_prefetch(fetched, 0, 0);
        }
        const auto* sample = reinterpret_cast<const dcprof_sample*>(at);
        if (may_hold && (record.type == DCPROF_RECORD_SAMPLE
                             ? sample->nr_kernel > 0
                             : record.type == DCPROF_RECORD_COOKIE_RETIRED)) [[unlikely]] {
            hold(at);
        } else if (record.type == DCPROF_RECORD_SAMPLE) [[likely]] {
            pass_sample(*sample);
        } else if (record.type == DCPROF_RECORD_COOKIE_NEW) {
            announce(load<dcprof_notice>(at).cookie);
        } else if (record.type == DCPROF_RECORD_COOKIE_RETIRED) {
            const uint64_t cookie = load<dcprof_notice>(at).cookie;
            collector_->forget(FileKey{cookie});
            device_.forget(cookie);
        }
        at += record.size;
    }
}

/// While the kernel's symbols are being read, a sample in the kernel would keep all others waiting:
/// copies of stacks would pile up, and short processes end unseen. So it is put aside, with the
/// notices that must follow it. Its files are opened now, which uploads their rows.
void ModuleSource::hold(const std::byte* record) {
    held_.insert(held_.end(), record, record + load<dcprof_record>(record).size);
    if (load<dcprof_record>(record).type != DCPROF_RECORD_SAMPLE) {
        return;
    }
    for (const Frame& frame : user_frames(*reinterpret_cast<const dcprof_sample*>(record))) {
        if (frame.kind() == CodeKind::file) {
            collector_->files().open(frame.file);
        }
    }
}

void ModuleSource::pass_held() {
    const std::vector<std::byte> records = std::exchange(held_, {});
    pass_records(records, false);
}

[[gnu::always_inline]] inline void ModuleSource::pass_sample(const dcprof_sample& sample) {
    if (!is_same(sample.task, thread_.raw)) {
        read_thread(sample.task);
    }
    const std::span<const Frame> user = user_frames(sample);
    Trace trace{.time = sample.time,
                .period = sample.period,
                .event = sample.event,
                .cpu = sample.cpu,
                .thread = &thread_.state,
                .kernel = kernel_chain(sample),
                .user = user};
    lists_->begin(list_in(sample));
    if (sample.end != DCPROF_END_NOT_WALKED) {
        trace.end =
            end_for_user(sample.end, configuration_.config.call_graph == DCPROF_CALL_GRAPH_FP ||
                                         (sample.flags & DCPROF_SAMPLE_32BIT) != 0);
        if ((sample.flags & DCPROF_SAMPLE_STACK) != 0 && sample.nr_user > 0) {
            copies_.finish_walk(*reinterpret_cast<const dcprof_stack*>(user.data() + user.size()),
                                *collector_, trace, lists_->stack_pointers());
        }
    }
    lists_->finish(trace);
    if (!waits_) [[likely]] {
        collector_->add(trace);
    } else {
        pass_beside_waits(sample, trace);
    }
    ++arrived_;
}

[[gnu::noinline]] void ModuleSource::pass_beside_waits(const dcprof_sample& sample,
                                                       const Trace& trace) {
    const uint32_t first_wait = configuration_.config.nr_events;
    if (sample.event >= first_wait) {
        const auto wait = load<dcprof_wait>(reinterpret_cast<const std::byte*>(&sample + 1));
        sample.event == first_wait ? waits_->on_wait(trace, wait) : waits_->on_waker(trace, wait);
    } else if (!waits_->is_over(sample.time)) {
        collector_->add(trace);
    }
}

[[gnu::noinline]] void ModuleSource::read_thread(const dcprof_task& task) {
    const dcprof_task& raw = thread_.raw = task;
    if (waits_) {
        generations_[raw.pid] = raw.generation;
    }
    thread_.state = {.pid = raw.pid,
                     .tid = raw.tid,
                     .namespace_pid = raw.ns_pid,
                     .generation = raw.generation,
                     .cgroup_id = raw.cgroup,
                     .executable = FileKey{raw.exe},
                     .name = {raw.comm, ::strnlen(raw.comm, sizeof raw.comm)},
                     .serial = thread_.state.serial + 1};
    lists_->on_sighting(raw.pid, thread_.state.name, raw.generation);
}

void ModuleSource::announce(uint64_t cookie) {
    FileRecord file = device_.look_up(cookie);
    file.open = [&device = device_, cookie] {
        OpenedFile opened = device.open(cookie);
        opened.release = [&device, cookie] {
            const bool is_intact = !device.is_overwritten(cookie);
            device.acknowledge(cookie);
            return is_intact;
        };
        return opened;
    };
    collector_->announce(std::move(file));
    announced_.push_back({cookie, monotonic_now()});
}

void ModuleSource::acknowledge_unneeded(Nanoseconds now) {
    while (!announced_.empty() && announced_.front().time + kUnneededAfter < now) {
        device_.acknowledge(announced_.front().cookie);
        announced_.pop_front();
    }
}

void ModuleSource::pass_counts() {
    dcprof_stats stats = device_.stats();
    stats.stacks_trimmed += drain_.copies_dropped();
    const auto pass = [&](Counter counter, auto total_of) {
        if (const uint64_t added = total_of(stats) - total_of(counted_); added > 0) {
            collector_->log().count(counter, added);
        }
    };
    using Stats = const dcprof_stats&;
    pass(Counter::lost_ring_full, [](Stats s) { return s.lost[DCPROF_LOST_RING_FULL]; });
    pass(Counter::lost_nested, [](Stats s) { return s.lost[DCPROF_LOST_BACKLOG]; });
    // Causes that a later module adds are losses all the same.
    pass(Counter::lost_by_hardware, [](Stats s) {
        return std::accumulate(s.lost + DCPROF_NR_LOST, std::end(s.lost), __u64{0});
    });
    pass(Counter::throttled, [](Stats s) { return s.throttles; });
    pass(Counter::stacks_trimmed, [](Stats s) { return s.stacks_trimmed; });
    pass(Counter::pins_timed_out, [](Stats s) { return s.pins_stalled; });
    pass(Counter::cpus_not_sampled, [](Stats s) { return s.counters_failed; });
    counted_ = stats;
}

}  // namespace

std::unique_ptr<LiveSource> open_module(const Request& request, Notices& notices) {
    return std::make_unique<ModuleSource>(request, notices);
}

}  // namespace dcprof::source
