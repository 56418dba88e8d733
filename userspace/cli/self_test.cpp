// SPDX-License-Identifier: GPL-2.0-or-later
// Records the known workload as `record` would, and holds the samples against its shape, its own
// clock and a plain count of its cycles.
#include <cmath>

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <array>
#include <csignal>
#include <ctime>
#include <thread>
#include "base/error.h"
#include "cli/commands.h"
#include "pmu/events.h"
#include "process/proc_maps.h"
#include "record/recorder.h"
#include "source/perf/counting.h"
#include "store/catalog_feed.h"

namespace dcprof::cli {
namespace {

/// Four of them, with their set-up, take under ten seconds.
constexpr Nanoseconds kTrialTime = 2 * kSecond;
constexpr double kMostStandardErrors = 4.5;
constexpr double kLeastRightStacks = 0.99;
/// Time that the hypervisor takes, and the interrupts' own, count on one side only.
constexpr double kTotalTolerance = 0.1;

/// A process of known shape. Both shares run the same loop, so they are 70 and 30 in time and in
/// cycles alike.
///
///     descend (kDepth times) -> major -> spin     70% of the work
///                            -> minor -> spin     30%
namespace known_shape {

constexpr unsigned kDepth = 50;
constexpr double kMajorShare = 0.7;

/// Called through these, the functions are neither inlined nor cloned.
using Function = void (*volatile)(uint64_t);

/// After a call, it keeps the caller's frame on the stack.
inline void stay() {
    asm volatile("" ::: "memory");
}

void spin(uint64_t rounds) {
    for (uint64_t round = 0; round < rounds; round++) {
        asm volatile("" : "+r"(round));
    }
}

template <uint64_t kTenths>
void part(uint64_t rounds) {
    const Function work = spin;
    work(rounds * kTenths);
    stay();
}

void descend(uint64_t depth) {
    // Short beside a sample's period, so that the noise is that of chance alone.
    constexpr uint64_t kRounds = 10'000;
    if (depth > 1) {
        const Function deeper = descend;
        deeper(depth - 1);
    } else {
        const Function major = part<7>;
        const Function minor = part<3>;
        for (uint64_t turn = 0; turn < 50; turn++) {
            major(kRounds + turn * 397 % 5000);
            minor(kRounds + turn * 397 % 5000);
        }
    }
    stay();
}

Nanoseconds own_cpu_time() {
    timespec now{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return nanoseconds_of(now);
}

/// It stays until the channel closes, so that its mappings can be read to the end.
[[noreturn]] void serve(int channel) {
    Nanoseconds time = 0;
    while (::recv(channel, &time, sizeof time, 0) == sizeof time) {
        const Nanoseconds before = own_cpu_time();
        const Function work = descend;
        for (const Nanoseconds end = monotonic_now() + time; monotonic_now() < end;) {
            work(kDepth);
        }
        time = own_cpu_time() - before;
        ::send(channel, &time, sizeof time, MSG_NOSIGNAL);
    }
    ::_exit(0);
}

/// Where it starts in this program's file, which may be stripped of its name.
Offset offset_of(void (*function)(uint64_t)) {
    const auto address = reinterpret_cast<uintptr_t>(function);
    for (const process::ProcMapping& entry :
         process::read_maps(::getpid()).value_or(std::vector<process::ProcMapping>{})) {
        if (entry.mapping.start <= address && address < entry.mapping.end) {
            return address - entry.mapping.start + entry.mapping.offset;
        }
    }
    fail("cannot find dcprof's own code in /proc/self/maps; mount /proc");
}

}  // namespace known_shape

class KnownWorkload {
public:
    /// Forks it. It waits for run().
    KnownWorkload() {
        std::array<int, 2> ends{-1, -1};
        const bool paired =
            ::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0;
        channel_.reset(ends[0]);
        const Fd far_end(ends[1]);
        pid_ = paired ? ::fork() : -1;
        if (pid_ < 0) {
            fail("cannot start the workload: {}", error_text(errno));
        }
        if (pid_ == 0) {
            channel_.reset();
            // On a thread of its own, its stack holds nothing else.
            std::thread(known_shape::serve, far_end.get()).join();
        }
    }

    ~KnownWorkload() {
        ::kill(pid_, SIGKILL);
        ::waitpid(pid_, nullptr, 0);
    }

    KnownWorkload(const KnownWorkload&) = delete;
    KnownWorkload& operator=(const KnownWorkload&) = delete;

    pid_t pid() const { return pid_; }
    /// Becomes readable when it has finished.
    int done_fd() const { return channel_.get(); }

    /// Lets it work for that long.
    void run(Nanoseconds duration) const {
        ::send(channel_.get(), &duration, sizeof duration, MSG_NOSIGNAL);
    }

    /// What it took, by its own clock. Nothing until it has finished.
    std::optional<Nanoseconds> cpu_time() const {
        Nanoseconds time = 0;
        const ssize_t size = ::recv(channel_.get(), &time, sizeof time, MSG_DONTWAIT);
        if (size == 0) {
            fail("the workload was killed; run the test again");
        }
        return size == sizeof time ? std::optional(time) : std::nullopt;
    }

private:
    pid_t pid_ = -1;
    Fd channel_;
};

class Trial {
public:
    Trial(record::Backend backend, std::vector<Event> events);
    /// Prints a line for each of the three, and returns whether all were right.
    bool judge(const std::string& title, Output& out) const;

private:
    struct Sums {
        double all = 0;
        double major = 0;
        double minor = 0;
        double right_stacks = 0;  ///< In samples.
    };

    Sums add_up() const;

    Catalog catalog_;
    SampleList list_;
    double true_total_ = 0;  ///< In the event's unit.
};

Trial::Trial(record::Backend backend, std::vector<Event> events) {
    Notices silence;
    const KnownWorkload workload;
    const Target target{Target::Kind::processes, {workload.pid()}};
    images::ImageCache images({}, silence);
    store::CatalogFeed feed(catalog_, list_);
    record::Recorder recorder(
        {.request = {.events = events, .target = target, .call_graph = CallGraph::dwarf},
         .backend = backend},
        images, feed, silence);
    std::optional<source::live::Counting> counting;
    if (!events.front().counts_nanoseconds()) {
        counting.emplace(source::live::CountRequest{.events = std::move(events), .target = target},
                         silence);
        counting->start();
    }
    recorder.start();
    workload.run(kTrialTime);
    std::optional<Nanoseconds> cpu_time;
    while (!(cpu_time = workload.cpu_time())) {
        recorder.pump(kSecond / 10, workload.done_fd());
    }
    recorder.stop();
    true_total_ = counting ? 0 : static_cast<double>(*cpu_time);
    for (const source::live::Count& count :
         counting ? counting->read() : std::vector<source::live::Count>{}) {
        true_total_ += static_cast<double>(count.value);
    }
}

Trial::Sums Trial::add_up() const {
    const Offset in_descend = known_shape::offset_of(known_shape::descend);
    const Offset in_major = known_shape::offset_of(known_shape::part<7>);
    const Offset in_minor = known_shape::offset_of(known_shape::part<3>);
    Sums sums;
    for (const Sample& sample : list_.samples) {
        const auto frames_in = [&](Offset function) {
            unsigned count = 0;
            for (StackId stack = sample.stack; stack != kEmptyStack;
                 stack = catalog_[stack].caller) {
                const Location& location = catalog_[catalog_[stack].location];
                count += location.image == catalog_[sample.task].executable &&
                                 catalog_[location.symbol].start == function
                             ? 1
                             : 0;
            }
            return count;
        };
        const unsigned major = frames_in(in_major);
        const unsigned minor = frames_in(in_minor);
        const auto period = static_cast<double>(sample.period);
        sums.all += period;
        sums.major += major * period;
        sums.minor += minor * period;
        const bool has_all_callers =
            major + minor == 0 ||
            (major + minor == 1 && frames_in(in_descend) == known_shape::kDepth);
        sums.right_stacks += sample.end == DCPROF_END_OUTERMOST && has_all_callers ? 1 : 0;
    }
    return sums;
}

bool Trial::judge(const std::string& title, Output& out) const {
    bool all_right = true;
    const auto say = [&](bool is_right, std::string_view topic, const std::string& text) {
        out.print("{:<7}{:<24}{:<12}{}\n", is_right ? "ok" : "WRONG", title, topic, text);
        all_right &= is_right;
    };
    const Sums sums = add_up();
    const auto count = static_cast<double>(list_.samples.size());
    if (sums.major + sums.minor == 0) {
        say(false, "samples", fmt::format("{} taken, and none in the workload's functions", count));
        return false;
    }
    constexpr double kShare = known_shape::kMajorShare;
    const double share = sums.major / (sums.major + sums.minor);
    const double noise = kMostStandardErrors * std::sqrt(kShare * (1 - kShare) / count);
    say(std::abs(share - kShare) <= noise, "shares",
        fmt::format("{:.1f}% for a true {:.0f}%; chance allows {:.1f} points", 100 * share,
                    100 * kShare, 100 * noise));
    say(sums.right_stacks >= kLeastRightStacks * count, "stacks",
        fmt::format("{} of {} are whole and right", sums.right_stacks, count));
    const double covered = sums.all / true_total_;
    say(std::abs(covered - 1) <= kTotalTolerance && catalog_.lost() < list_.samples.size() &&
            catalog_.total(Counter::lost_unaccounted) == 0,
        "accounting",
        fmt::format("the samples stand for {:.1f}% of what it used; {} lost", 100 * covered,
                    catalog_.lost()));
    return all_right;
}

}  // namespace

bool run_self_test(Output& out) {
    unsigned tried = 0;
    unsigned wrong = 0;
    for (const record::Backend backend :
         {record::Backend::module, record::Backend::bpf, record::Backend::perf}) {
        for (const bool on_timer : {true, false}) {
            const std::string title = fmt::format(
                "{}, {}", backend == record::Backend::module ? "module" : record::name_of(backend),
                on_timer ? "cpu-clock" : "cycles");
            try {
                const Trial trial(
                    backend, on_timer ? std::vector{pmu::timer_event()} : pmu::default_events());
                tried++;
                wrong += trial.judge(title, out) ? 0 : 1;
            } catch (const Error& error) {
                out.print("{:<7}{:<24}{}\n", "-", title, error.what());
            }
            out.flush();
        }
    }
    out.print("\n{}\n", tried == 0 ? "Nothing could be tested; dcprof doctor tells why."
                        : wrong == 0
                            ? fmt::format("All is right in the {} of 6 that can run here.", tried)
                            : "Do not trust the results marked WRONG. Please report them, with "
                              "this output, uname -a and lscpu.");
    out.flush();
    return tried != 0 && wrong == 0;
}

}  // namespace dcprof::cli
