// SPDX-License-Identifier: GPL-2.0-or-later
// Chooses the events, their attrs and the sizes of the rings.
#include "source/perf/plan.h"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <ctime>

#include "base/error.h"
#include "perf_event/layout.h"
#include "perf_event/registers.h"
#include "perf_event/ring.h"
#include "pmu/generic.h"
#include "source/perf/refusals.h"
#include "source/waits/kinds.h"

namespace dcprof::source::live {
namespace {

namespace field = perf::field;
namespace flag = perf::flag;

constexpr uint64_t kUsualFrequency = 4000;
constexpr uint64_t kProgramOutput = 10;  ///< A software event.

/// The kernel's limit. A sample takes that much of its ring however short its stack is.
constexpr uint32_t kLargestWindow = 65528;
constexpr uint32_t kSmallestWindow = 1024;
/// A generous size for a sample without its stack.
constexpr size_t kPlainSampleSize = 512;

/// How long the thread that drains the rings may be kept waiting: by choice, and at the least.
constexpr Nanoseconds kWantedRingTime = 60 * kMillisecond;
constexpr Nanoseconds kLeastRingTime = 7 * kMillisecond;
constexpr size_t kFewestSamples = 4;

constexpr size_t kSmallestUsualRing = 512 * kKiB;
constexpr size_t kLargestUsualRing = 16 * kMiB;
constexpr size_t kLargestRing = kGiB;
constexpr size_t kSideBandRing = kMiB;
constexpr size_t kAmpleSideBandRing = 256 * kKiB;
constexpr size_t kSmallestSideBandRing = 32 * kKiB;
constexpr size_t kAuxArea = 4 * kMiB;
/// All rings together take at most this part of the machine's memory, unless the user asks.
constexpr size_t kShareOfMemory = 32;

/// The first member that the kernel refuses, with errno set.
std::optional<size_t> first_refused(const Group& group, perf::Scope place) {
    std::vector<perf::Descriptor> opened;
    for (const Group::Member& member : group.members) {
        perf::Descriptor next(member.attr, place, opened.empty() ? nullptr : opened.data());
        if (!next) {
            return opened.size();
        }
        opened.push_back(std::move(next));
    }
    return std::nullopt;
}

}  // namespace

Plan::Plan(const Request& request, const Abilities& abilities, Notices& notices, Programs* programs)
    : request_(request), can_(abilities), programs_(programs), events_(request.events) {
    if (can_.refusal != 0 || !can_.monotonic_clock) {
        fail("cannot use perf events: {}",
             explain_refusal(can_.refusal != 0 ? can_.refusal : EINVAL));
    }
    if (target().kind == Target::Kind::system && !can_.whole_cpus) {
        fail("cannot record the whole system: {}", how_to_allow(0));
    }
    if (target().kind == Target::Kind::user && target().uid != ::geteuid() && !can_.whole_cpus) {
        fail("cannot record another user's processes: {}", how_to_allow(0));
    }
    choose_events(notices);
    choose_rates(notices);
    choose_sizes();
    fit_to_pmu(notices);
}

void Plan::choose_events(Notices& notices) {
    if (request_.off_cpu) {
        if (!can_.kernel_mode) {
            fail("--off-cpu needs kernel mode, which is where threads block: {}", how_to_allow(1));
        }
        if (!can_.switch_records) {
            fail("--off-cpu needs the records of context switches of Linux 4.3 or later");
        }
        // Perf events alone tell neither the waker nor when a thread became runnable.
        const std::vector<Event> more = waits::events();
        events_.insert(events_.end(), more.begin(),
                       programs_ != nullptr ? more.end() : more.begin() + 1);
    }
    keep_to_allowed_modes(events_, can_, notices);
    bool has_group = false;
    for (const Event& event : events_) {
        if (event.per_socket) {
            fail("{} counts for a part of the machine and cannot be sampled; use dcprof count -a",
                 event.name);
        }
        has_group |= event.group != 0;
    }
    // The read of an inherited group gives the losses of its last live child, which has none.
    can_.lost_totals &= !has_group || can_.whole_cpus || !can_.inherited_reads;
    if (has_group && !can_.whole_cpus && !can_.inherited_reads) {
        notices.notice(
            "each event of a group takes its own samples: to read them together needs "
            "Linux 6.12 or whole CPUs, and " +
            how_to_allow(0));
    }
}

void Plan::choose_rates(Notices& notices) {
    const auto highest = static_cast<uint64_t>(perf_setting("max_sample_rate", INT32_MAX));
    bool lowered = false;
    for (Event& event : events_) {
        if (event.has_aux) {
            event.period = std::max<uint64_t>(event.period, 1);
        }
        if (event.period != 0) {
            event.frequency = 0;
            continue;
        }
        const uint64_t wanted = event.frequency != 0 ? event.frequency : kUsualFrequency;
        event.frequency = std::min(wanted, highest);
        lowered |= wanted > highest;
    }
    if (lowered) {
        notices.notice(fmt::format(
            "sampling at {} Hz, the most that kernel.perf_event_max_sample_rate allows", highest));
    }
}

uint32_t Plan::event_of_anyone() const {
    const auto found = std::ranges::find(events_, kWakeUpEvent, &Event::name);
    return found != events_.end() ? found - events_.begin() : perf::kNoEvent;
}

bool Plan::is_rate_low() const {
    constexpr uint64_t kLowRate = 200;
    // A ring that is smaller than usual needs all the time that it can get.
    return samples_per_second() < kLowRate && request_.ring_bytes == 0 &&
           sizes_.samples == wanted_.samples;
}

/// On one CPU. For an event with a period it is a guess.
uint64_t Plan::samples_per_second() const {
    const uint32_t cpu = online_cpus().front();
    uint64_t rate = 0;
    for (const Event& event : events_) {
        const bool is_clock = event.counts_nanoseconds() && !event.off_cpu;
        if (!cpus_of(event, {cpu}).empty()) {
            rate += event.frequency != 0 ? event.frequency
                    : is_clock           ? kSecond / event.period
                                         : kUsualFrequency;
        }
    }
    return std::clamp<uint64_t>(rate, 1, kSecond / 1000);
}

void Plan::choose_sizes() {
    if (request_.call_graph == CallGraph::dwarf) {
        const uint32_t asked = request_.stack_window != 0 ? request_.stack_window : kLargestWindow;
        sizes_.stack_window = std::clamp(asked, 8U, kLargestWindow) & ~7U;
    }
    const size_t sample_size = kPlainSampleSize + sizes_.stack_window;
    const size_t share = static_cast<size_t>(::sysconf(_SC_PHYS_PAGES)) * perf::page_size() /
                         kShareOfMemory / online_cpus().size();
    // Programs copy only as much as there is of a stack, and only until they have its rows.
    const size_t wanted = samples_per_second() * sample_size / (kSecond / kWantedRingTime) /
                          (programs_ != nullptr ? 4 : 1);
    const size_t usual = std::clamp(
        std::min(std::bit_ceil(std::max(wanted, 32 * sample_size)), std::bit_floor(share)),
        kSmallestUsualRing, kLargestUsualRing);
    if (request_.ring_bytes > kLargestRing) {
        fail_usage("a ring can have at most {}", format_size(kLargestRing));
    }
    sizes_.samples =
        request_.ring_bytes == 0
            ? usual
            : std::bit_ceil(std::max({request_.ring_bytes, sample_size, perf::page_size()}));
    sizes_.side_band = kSideBandRing;
    sizes_.aux = request_.ring_bytes == 0 ? kAuxArea : sizes_.samples;
    wanted_ = sizes_;
}

bool Plan::shrink() {
    const size_t least_side_band = std::max(kSmallestSideBandRing, perf::page_size());
    if (sizes_.side_band > std::clamp(sizes_.samples / 8, least_side_band, kAmpleSideBandRing)) {
        sizes_.side_band /= 2;
        return true;
    }
    if (sizes_.samples <= std::max(kFewestSamples * 2 * kSmallestWindow, perf::page_size())) {
        return false;
    }
    sizes_.samples /= 2;
    sizes_.aux = std::min(sizes_.aux, sizes_.samples);
    const size_t samples =
        std::max(samples_per_second() * kLeastRingTime / kSecond, kFewestSamples);
    const auto window = static_cast<uint32_t>(std::bit_floor(sizes_.samples / samples));
    sizes_.stack_window = std::min(sizes_.stack_window, std::max(window, kSmallestWindow));
    make_groups();
    return true;
}

void Plan::explain_sizes(Notices& notices) const {
    constexpr std::string_view kRemedy = "raise ulimit -l or kernel.perf_event_mlock_kb";
    if (sizes_.stack_window < wanted_.stack_window) {
        notices.notice(fmt::format(
            "copying {} of each stack, not {}: the limit on locked memory allows rings of only {}; "
            "{}, or lower -F",
            format_size(sizes_.stack_window), format_size(wanted_.stack_window),
            format_size(sizes_.samples), kRemedy));
    } else if (request_.ring_bytes != 0 && sizes_.samples < wanted_.samples) {
        notices.notice(fmt::format("the limit on locked memory allows rings of only {}; {}",
                                   format_size(sizes_.samples), kRemedy));
    }
}

void Plan::fail_to_open(const Group::Member& member, perf::Scope scope, int error) const {
    const Event& event = events_[member.event != perf::kNoEvent ? member.event : 0];
    fail("cannot sample {}: {}", event.name, explain_failure(event, member.attr, scope, error));
}

/// Tries each group once, and starts again whenever one has given way.
void Plan::fit_to_pmu(Notices& notices) {
    make_groups();
    for (size_t next = 0; next < groups_.size();) {
        const Group& group = groups_[next++];
        const uint32_t leader = group.members.front().event;
        const std::vector<uint32_t> cpus = leader == perf::kNoEvent
                                               ? std::vector<uint32_t>{}
                                               : cpus_of(events_[leader], online_cpus());
        if (cpus.empty()) {
            continue;
        }
        const perf::Scope place{
            group.follows_threads ? perf::Scope::kThisThread : perf::Scope::kAny,
            static_cast<int>(cpus.front())};
        const std::optional<size_t> refused = first_refused(group, place);
        if (!refused) {
            continue;
        }
        const int error = errno;
        if (!give_way(group, *refused, notices)) {
            fail_to_open(group.members[*refused], place, error);
        }
        make_groups();
        next = 0;
    }
}

bool Plan::give_way(const Group& group, size_t refused, Notices& notices) {
    Event& event = events_[group.members[refused].event];
    if (errno == EOPNOTSUPP && leave_guests_out(event)) {
        return true;
    }
    if (event.most_precise && event.precise > 0) {
        event.precise--;
        return true;
    }
    if (pmu::leave_pmu_to_kernel(event)) {
        return true;
    }
    if (refused > 0 && event.weak_group) {
        notices.notice(fmt::format("{} does not fit its group, and is sampled alone", event.name));
        event.group = 0;
        return true;
    }
    if (!request_.events_are_default || event.type == event_type::kSoftware) {
        return false;
    }
    notices.notice(
        fmt::format("sampling cpu-clock, because this machine cannot sample {}", event.name));
    Event timer = request_.timer;
    timer.frequency = std::min(timer.frequency, event.frequency);
    timer.kernel = event.kernel;
    std::erase_if(events_, [](const Event& other) { return !other.off_cpu; });
    events_.insert(events_.begin(), timer);
    return true;
}

perf::Attr Plan::sampling_attr(const Event& event) const {
    perf::Attr attr = perf::attr_of(event);
    attr.period_or_frequency = event.period;
    // With a fixed period, a software event that is asked for its period samples every occurrence.
    if (event.period == 0) {
        attr.period_or_frequency = event.frequency;
        attr.flags |= flag::kFrequency;
        attr.sample_type |= field::kPeriod;
    }
    if (programs_ == nullptr) {
        ask_for_fields(event, attr);
    }
    return attr;
}

perf::Attr Plan::output_attr(const Event& event) const {
    perf::Attr attr = perf::attr_of({.type = event_type::kSoftware, .config = kProgramOutput});
    attr.period_or_frequency = Programs::kOutputPeriod;
    attr.sample_type = field::kRaw;
    ask_for_fields(event, attr);
    attr.max_stack = std::min(attr.max_stack, Programs::kMostKernelFrames);
    return attr;
}

void Plan::ask_for_fields(const Event& event, perf::Attr& attr) const {
    attr.sample_type |= can_.cgroups ? field::kCgroup : 0;
    // The address of a program's own sample of a wait is that of the program.
    const bool is_of_program = event.off_cpu && programs_ != nullptr;
    if (event.has_aux || (request_.call_graph == CallGraph::none && !is_of_program)) {
        return;
    }
    attr.sample_type |= field::kCallchain;
    // Newer kernels take a request for kernel frames as one for kernel mode.
    attr.flags |= event.kernel ? 0 : flag::kExcludeKernelChain;
    attr.max_stack = static_cast<uint16_t>(std::min<int64_t>(perf_setting("max_stack", 0), 4096));
    if (request_.call_graph != CallGraph::frame_pointers && programs_ != nullptr) {
        attr.flags |= flag::kExcludeUserChain;
    } else if (request_.call_graph == CallGraph::dwarf) {
        attr.sample_type |= field::kUserRegisters | field::kUserStack;
        attr.user_registers = perf::registers_for_unwinding(kNativeArchitecture);
        attr.user_stack_size = sizes_.stack_window;
    }
}

Group Plan::dummy_group(Group::Output output, bool follows_threads, uint64_t flags) const {
    perf::Attr attr = perf::dummy_attr();
    attr.flags |= flags;
    return {{{attr, perf::kNoEvent}}, output, follows_threads};
}

/// A thread's own counter starts a new period, so a short process would never be sampled. That
/// cannot happen with a period of 1, or to threads that are already running, and then others'
/// records are better left out. But no counter follows a process to a new user, and programs
/// could not tell which event an inherited one is.
bool Plan::follows_threads(uint64_t period) const {
    const Target::Kind kind = target().kind;
    return !can_.whole_cpus || kind == Target::Kind::threads ||
           (period == 1 && kind != Target::Kind::system && kind != Target::Kind::user &&
            programs_ == nullptr);
}

void Plan::make_groups() {
    groups_ = {dummy_group(Group::Output::side_band, !can_.whole_cpus,
                           flag::kMmap | flag::kMmap2 | flag::kComm | flag::kCommExec |
                               flag::kTask | (can_.kernel_symbols ? flag::kKsymbol : 0) |
                               (can_.cgroups ? flag::kCgroup : 0))};
    if (request_.off_cpu && programs_ == nullptr) {
        groups_.push_back(
            dummy_group(Group::Output::switches, follows_threads(1), flag::kContextSwitch));
    }
    for (uint32_t index = 0; index < events_.size(); index++) {
        const Event& event = events_[index];
        if (programs_ != nullptr) {
            groups_.push_back({.members = {{output_attr(event), index}}, .is_for_programs = true});
            if (event.off_cpu) {
                continue;
            }
        }
        const auto joined = std::find_if(groups_.begin(), groups_.end(), [&](const Group& group) {
            const uint32_t leader = group.members.front().event;
            return event.group != 0 && !event.has_aux && leader != perf::kNoEvent &&
                   events_[leader].group == event.group;
        });
        if (joined != groups_.end()) {
            joined->members.push_back({sampling_attr(event), index});
            continue;
        }
        groups_.push_back({{{sampling_attr(event), index}},
                           event.has_aux ? Group::Output::aux : Group::Output::samples,
                           follows_threads(event.period)});
    }
    for (Group& group : groups_) {
        complete(group);
    }
}

/// Adds what depends on the group as a whole, and what all records have in common.
void Plan::complete(Group& group) const {
    perf::Attr& leader = group.members.front().attr;
    // Any thread of a process may map the code that the chosen ones run.
    const bool is_inherited = group.follows_threads && (target().kind != Target::Kind::threads ||
                                                        group.output == Group::Output::side_band);
    const bool read_together = group.members.size() > 1 && group.output != Group::Output::aux &&
                               (!is_inherited || can_.inherited_reads);
    for (Group::Member& member : group.members) {
        perf::Attr& attr = member.attr;
        if (&attr != &leader) {
            attr.flags &= ~(flag::kPinned | flag::kExclusive);
        }
        if (&attr != &leader && read_together) {
            attr.period_or_frequency = attr.sample_type = attr.user_registers = 0;
            attr.flags &= ~(flag::kFrequency | flag::kPrecise);
        }
        attr.sample_type |=
            field::kIdentifier | field::kIp | field::kTid | field::kTime | field::kCpu;
        attr.read_format |= can_.lost_totals ? perf::read_format::kLost : 0;
        attr.flags |= flag::kSampleIdAll | flag::kUseClockId;
        attr.flags |= is_inherited ? flag::kInherit : 0;
        attr.clock_id = CLOCK_MONOTONIC;
    }
    leader.flags |= flag::kDisabled;
    if (group.follows_threads && target().kind == Target::Kind::command) {
        leader.flags |= flag::kEnableOnExec;
    }
    if (read_together) {
        leader.sample_type |= field::kRead;
        leader.read_format |= perf::read_format::kGroup | perf::read_format::kId;
    } else if (needs_filter() && leader.type == event_type::kSoftware && !group.is_for_programs) {
        leader.flags |= flag::kExcludeIdle;
    }
}

}  // namespace dcprof::source::live
