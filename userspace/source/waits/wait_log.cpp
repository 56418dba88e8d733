// SPDX-License-Identifier: GPL-2.0-or-later
// A wait that was logged in part while it went on has that much taken off when its sample comes.
#include "source/waits/wait_log.h"

#include <fmt/format.h>

#include <atomic>
#include <set>

#include "base/text.h"
#include "perf_event/clocks.h"
#include "process/process_list.h"
#include "process/remote_thread.h"
#include "runtime/interpreter.h"
#include "source/perf/process_scan.h"
#include "source/perf/process_tree.h"

namespace dcprof::source::waits {
namespace {

enum WaitEvent : uint32_t { kBlocked, kWakeUp, kRunnable, kWaitEvents };

/// A shorter wait is left to its sample, whose stack is the better one.
constexpr Nanoseconds kLongWait = 500 * kMillisecond;
constexpr uint64_t kFirstOwnKey = uint64_t{1} << 62;

Nanoseconds time_in(uint64_t stamp) {
    return stamp & ~uint64_t{DCPROF_WAITER_STATES};
}

bool is_blocked(const dcprof_waiter& waiter) {
    return (waiter.stamp & DCPROF_WAITER_STATES) == DCPROF_WAITER_BLOCKED;
}

/// What /proc tells of a wait that goes on.
dcprof_wait wait_in_proc(uint32_t tid, const Trace& trace) {
    // "NUMBER 0xARGUMENT ...", or "-1 ..." outside a system call.
    const std::string line = read_first_line(fmt::format("/proc/{}/syscall", tid));
    const std::vector<std::string_view> words = split(line, ' ');
    const auto number = words.size() > 3 ? parse_unsigned(words[0]) : std::nullopt;
    return {.argument = number ? parse_unsigned(words[1].substr(2), 16).value_or(0) : 0,
            .syscall = static_cast<int16_t>(number.value_or(DCPROF_NO_SYSCALL)),
            .waker_syscall = DCPROF_NO_SYSCALL,
            .flags = trace.end == DCPROF_END_NO_USER ? DCPROF_WAIT_KERNEL_THREAD : 0};
}

/// The stacks of threads that are blocked just now. They come from /proc, since the kernel samples
/// a wait only when it ends. It reads a process's mappings once, so make one for each look at the
/// threads.
class BlockedStacks final : private perf::Resolver {
public:
    /// `files` must give other keys than the back end does.
    BlockedStacks(collect::Collector& collector, live::MappedFiles& files)
        : Resolver(collector), files_(files) {}
    ~BlockedStacks() override { files_.release_idle(UINT64_MAX, collector()); }

    /// Without frames, and so for any thread. Of `who`, the ids and the generation are used. It
    /// lasts until the next call.
    Trace trace_of(const ThreadState& who) {
        if (scanned_.insert(who.pid).second) {
            live::ProcessScan({static_cast<pid_t>(who.pid)}, files_).pass_on(*this);
        }
        const perf::Thread& thread = processes().thread(who.pid, who.tid);
        state_ = who;
        state_.cgroup_id = process::cgroup_id_of(who.tid);
        state_.executable = thread.process->executable;
        state_.name = thread.name;
        return {.end = DCPROF_END_TIME, .thread = &state_};
    }

    /// Nothing if the thread is not blocked.
    std::optional<OwnedTrace> of(const ThreadState& who, live::WaitingThreads& threads) {
        perf::RawSample sample{.pid = who.pid, .tid = who.tid};
        if (!threads.describe(sample)) {
            return std::nullopt;
        }
        Trace trace = trace_of(who);
        resolve(sample, *processes().thread(who.pid, who.tid).process, trace);
        add_interpreted_frames(trace);
        return keep(trace);
    }

private:
    /// They hold still for as long as the thread is blocked, so the tool can walk them.
    void add_interpreted_frames(Trace& trace) {
        constexpr size_t kMostFrames = 4096;
        Trace seen = trace;
        seen.time = perf::record_clock_now();
        collector().runtimes().watch(seen);
        collect::ProcessRuntimes& process = collector().runtimes().of(*trace.thread);
        runtime::Interpreter* interpreter = process.interpreter();
        if (interpreter == nullptr || trace.end == DCPROF_END_NOT_WALKED) {
            return;
        }
        const auto tid = static_cast<pid_t>(trace.thread->tid);
        process::RemoteMemory memory(tid);
        std::vector<dcprof_list_frame> frames;
        if (const auto list =
                runtime::walk_list(interpreter->layout(), memory, process::read_thread_pointer(tid),
                                   trace.thread->tid == trace.thread->pid, kMostFrames, frames)) {
            trace.end = interpreter->merge(*list, {trace.user, {}, trace.end}, process.functions(),
                                           merged_);
            trace.user = merged_;
        }
    }

    live::MappedFiles& files_;
    std::set<uint32_t> scanned_;
    ThreadState state_;
    std::vector<Frame> merged_;
};

}  // namespace

WaitLog::WaitLog(collect::Collector& collector, const Request& request, const dcprof_waiters& table,
                 Identify identify)
    : collector_(collector),
      target_(request.target),
      call_graph_(request.call_graph),
      table_(table),
      identify_(std::move(identify)),
      first_event_(collector.log().events().size() - kWaitEvents),
      started_(time_in(table.started)),
      marks_(collector.files()),
      files_(std::make_shared<live::MappedFiles>(kFirstOwnKey)),
      threads_(request.call_graph) {}

WaitLog::Role WaitLog::role_of(uint64_t address, Nanoseconds time) {
    const auto [entry, is_new] = roles_.try_emplace(address);
    if (is_new) {
        const auto name_at = [&](uint64_t at) {
            return collector_.kernel().at(at, time).symbol.name;
        };
        const std::string name = name_at(address - 1);
        entry->second = name == "__schedule" || name == "schedule_tail" || name == "try_to_wake_up"
                            ? Role::scheduler
                        : name_at(address).starts_with("finish_task_switch") ? Role::probed
                                                                             : Role::other;
    }
    return entry->second;
}

/// The frames of the sampling itself go, up to the function of the scheduler that it was in.
void WaitLog::trim_kernel_frames(Trace& trace) {
    const auto first = std::ranges::find_if(trace.kernel, [&](uint64_t address) {
        return role_of(address, trace.time) == Role::scheduler;
    });
    if (first != trace.kernel.end()) {
        trace.kernel = {first, trace.kernel.end()};
    } else if (trace.kernel.size() > 1 && role_of(trace.kernel[0], trace.time) == Role::probed) {
        // It has made no frame yet, so frame pointers skip its caller.
        trace.kernel = trace.kernel.subspan(1);
    }
    if (call_graph_ == CallGraph::none && !trace.kernel.empty()) {
        trace.kernel = trace.kernel.first(1);
    }
}

void WaitLog::log(Trace trace, uint32_t event, TimeRange time, const Symbol& mark) {
    time.end = std::min(time.end, stopped_);
    if (time.begin < time.end) {
        trace.event = first_event_ + event;
        trace.time = time.begin;
        trace.period = time.end - time.begin;
        collector_.add_wait(trace, mark);
    }
}

void WaitLog::log_pair(Trace wait, const Symbol& kind, const Trace& waker, const Symbol& who) {
    wait.event = first_event_ + kWakeUp;
    wait.end = is_truncated(wait.end) ? wait.end : is_truncated(waker.end) ? waker.end : wait.end;
    collector_.add_wait(wait, kind, &waker, &who);
}

void WaitLog::on_wait(Trace trace, dcprof_wait wait) {
    trim_kernel_frames(trace);
    // Its sample came too late for its user frames.
    if (trace.end == DCPROF_END_NOT_WALKED && call_graph_ == CallGraph::dwarf) {
        trace.end = DCPROF_END_TIME;
    }
    const Key key(wait.since, wait.tid);
    const auto open = open_.extract(key);
    log(trace, kRunnable, {wait.woken, wait.woken + wait.runnable}, Marks::of_kind(WaitKind::cpu));
    if (wait.blocked == 0 || is_over(wait.since)) {
        return;
    }
    // The waker's own sample knows better.
    auto waker = halves_.extract(key);
    if (waker && waker.mapped().mark.name != Marks::of_waker(nullptr).name) {
        wait.flags &= ~DCPROF_WAIT_BY_INTERRUPT;
    }
    const Symbol kind = marks_.of_wait(wait, trace);
    const Nanoseconds end = wait.since + wait.blocked;
    log(trace, kBlocked, {wait.since + (open ? open.mapped().passed : 0), end}, kind);

    trace.time = wait.since;
    trace.period = std::min(wait.blocked, stopped_ - wait.since);
    if (waker) {
        log_pair(trace, kind, waker.mapped().trace.get(), waker.mapped().mark);
    } else {
        halves_[key] = {OwnedTrace(trace), kind, perf::record_clock_now()};
    }
}

void WaitLog::on_waker(Trace trace, const dcprof_wait& wait) {
    trim_kernel_frames(trace);
    const bool by_interrupt = (wait.flags & DCPROF_WAIT_BY_INTERRUPT) != 0;
    const Symbol who = Marks::of_waker(by_interrupt ? nullptr : trace.thread);
    if (by_interrupt) {
        trace.kernel = collector_.kernel().within_interrupt(trace.kernel);
    }
    const Key key(wait.since, wait.tid);
    if (auto waiter = halves_.extract(key)) {
        log_pair(waiter.mapped().trace.get(), waiter.mapped().mark, trace, who);
    } else {
        halves_[key] = {OwnedTrace(trace), who, perf::record_clock_now()};
    }
}

/// By tid.
std::map<uint32_t, dcprof_waiter> WaitLog::read_table() const {
    std::map<uint32_t, dcprof_waiter> waiters;
    std::atomic_thread_fence(std::memory_order_acquire);
    for (size_t place = 0; place < DCPROF_WAITERS; ++place) {
        if (table_.keys[place] != 0) {
            const dcprof_waiter waiter = table_.waiters[place];
            waiters[waiter.tid] = waiter;
        }
    }
    return waiters;
}

void WaitLog::find_open(Nanoseconds begun_before) {
    std::map<uint32_t, dcprof_waiter> waiters = read_table();
    // A thread that the kernel has not seen, and that is blocked, has been so since the start.
    if (!std::exchange(has_seen_all_threads_, true) && target_.kind != Target::Kind::command &&
        table_.refused == 0) {
        for (const pid_t pid : live::ProcessTree(target_, false).processes()) {
            for (const pid_t tid : process::threads_of(pid)) {
                waiters.try_emplace(tid, dcprof_waiter{.stamp = started_ | DCPROF_WAITER_BLOCKED,
                                                       .pid = static_cast<uint32_t>(pid),
                                                       .tid = static_cast<uint32_t>(tid)});
            }
        }
    }
    BlockedStacks stacks(collector_, *files_);
    std::vector<Key> found;
    for (const auto& [tid, waiter] : waiters) {
        const Key key(time_in(waiter.stamp), tid);
        const bool is_new = is_blocked(waiter) && !open_.contains(key) &&
                            (key.first < begun_before || key.first == started_);
        const std::optional<uint64_t> generation =
            is_new ? identify_(waiter.pid, tid) : std::nullopt;
        auto trace =
            generation
                ? stacks.of({.pid = waiter.pid, .tid = tid, .generation = *generation}, threads_)
                : std::nullopt;
        if (trace) {
            const Symbol mark = marks_.of_wait(wait_in_proc(tid, trace->get()), trace->get());
            open_[key] = {std::move(*trace), mark};
            found.push_back(key);
        }
    }

    // The stack of one that has been woken meanwhile may be that of its next wait.
    waiters = read_table();
    for (auto& [key, open] : open_) {
        const auto now = waiters.find(key.second);
        open.has_ended = now != waiters.end()
                             ? now->second.stamp != (key.first | DCPROF_WAITER_BLOCKED)
                             : key.first != started_ || !process::is_running(key.second);
        if (!open.has_ended || (now != waiters.end() && now->second.since == key.first &&
                                time_in(now->second.stamp) != now->second.stamp)) {
            open.last_seen = perf::record_clock_now();
        }
    }
    for (const Key& key : found) {
        if (open_[key].has_ended) {
            open_.erase(key);
        }
    }
}

void WaitLog::pass(const Key& key, Open& open, Nanoseconds until) {
    const Nanoseconds from = key.first + open.passed;
    log(open.trace.get(), kBlocked, {from, until}, open.mark);
    open.passed = std::max(from, until) - key.first;
}

void WaitLog::pass_open() {
    const Nanoseconds now = perf::record_clock_now();
    // By then the sample of what has ended was lost, however far behind the recorder is.
    constexpr Nanoseconds kLongestLag = 60 * kSecond;
    constexpr Nanoseconds kLongestDelay = 5 * kSecond;
    std::erase_if(open_,
                  [&](const auto& entry) { return entry.second.last_seen + kLongestLag < now; });
    std::erase_if(halves_,
                  [&](const auto& entry) { return entry.second.arrived + kLongestDelay < now; });
    find_open(now - kLongWait);
    for (auto& [key, open] : open_) {
        if (!open.has_ended) {
            pass(key, open, now);
        }
    }
}

void WaitLog::before_stop() {
    stopped_ = perf::record_clock_now();
    find_open(stopped_);
}

void WaitLog::after_stop() {
    BlockedStacks stacks(collector_, *files_);
    for (const auto& [tid, waiter] : read_table()) {
        const Nanoseconds changed = time_in(waiter.stamp);
        const auto generation =
            changed != waiter.stamp && !is_over(is_blocked(waiter) ? changed : waiter.since)
                ? identify_(waiter.pid, tid)
                : std::nullopt;
        if (!generation) {
            continue;
        }
        // It has blocked just now, or it has yet to get a CPU.
        const Key key(is_blocked(waiter) ? changed : waiter.since, tid);
        auto [open, is_new] = open_.try_emplace(key);
        if (is_new) {
            open->second = {OwnedTrace(stacks.trace_of(
                                {.pid = waiter.pid, .tid = tid, .generation = *generation})),
                            Marks::of_kind(WaitKind::other)};
        }
        open->second.has_ended = !is_blocked(waiter);
        if (!is_blocked(waiter)) {
            pass(key, open->second, waiter.since + waiter.blocked);
            log(open->second.trace.get(), kRunnable, {changed, stopped_},
                Marks::of_kind(WaitKind::cpu));
        }
    }
    for (auto& [key, open] : open_) {
        if (!open.has_ended) {
            pass(key, open, stopped_);
        }
    }
    if (table_.refused != 0) {
        collector_.log().count(Counter::waits_cut, 1);
        collector_.log().add_note(
            "there were too many threads to follow, so some blocked time is missing");
    }
}

}  // namespace dcprof::source::waits
