// SPDX-License-Identifier: GPL-2.0-or-later
// Opens each group on each CPU, and in each thread where it follows threads.
#include "source/perf/samplers.h"

#include <algorithm>
#include <cerrno>
#include <ctime>

#include "base/error.h"
#include "process/process_list.h"

namespace dcprof::source::live {
namespace {

constexpr Nanoseconds kClockTolerance = 20 * kMillisecond;

}  // namespace

Samplers::Samplers(const Plan& plan) : plan_(plan) {
    for (const Group& group : plan.groups()) {
        first_attr_.push_back(static_cast<uint32_t>(layout_.events().size()));
        for (const Group::Member& member : group.members) {
            layout_.add(member.attr, member.event);
        }
    }
}

const Group& Samplers::group_of(uint32_t attr) const {
    return plan_.groups()[std::ranges::upper_bound(first_attr_, attr) - first_attr_.begin() - 1];
}

bool Samplers::add_ring(Group::Output output, uint32_t cpu, int fd, perf::Descriptor owner) {
    const RingSizes& sizes = plan_.sizes();
    const size_t size = output == Group::Output::samples ? sizes.samples : sizes.side_band;
    std::optional<perf::Ring> ring =
        perf::Ring::map(fd, size, output == Group::Output::aux ? sizes.aux : 0);
    if (!ring) {
        if (errno != EPERM && errno != ENOMEM) {
            fail("cannot map a ring of {}: {}", format_size(size), error_text(errno));
        }
        return false;
    }
    rings_.push_back({output, cpu, std::move(owner), std::move(*ring)});
    return true;
}

/// A ring belongs to an event that is never enabled, so that it outlasts threads and the CPU's
/// time offline. Null if its memory may not be locked.
const perf::Descriptor* Samplers::ring_owner(const Group& group, uint32_t cpu) {
    const perf::Descriptor*& known = cpus_[cpu].ring_owners[group.output];
    if (known != nullptr) {
        return known;
    }
    perf::Attr attr = perf::dummy_attr();
    attr.flags |= perf::flag::kWatermark | perf::flag::kUseClockId;
    attr.clock_id = CLOCK_MONOTONIC;
    // Every mapping wakes us, because its process may be gone in a moment.
    const size_t size =
        group.output == Group::Output::samples ? plan_.sizes().samples : plan_.sizes().side_band;
    attr.wakeup = group.output == Group::Output::side_band
                      ? 1
                      : static_cast<uint32_t>(size / 4 * (plan_.is_rate_low() ? 3 : 1));
    const perf::Scope scope{
        plan_.abilities().whole_cpus ? perf::Scope::kAny : perf::Scope::kThisThread,
        static_cast<int>(cpu)};
    perf::Descriptor owner(attr, scope);
    if (!owner) {
        plan_.fail_to_open(group.members.front(), scope, errno);
    }
    if (const int fd = owner.fd(); add_ring(group.output, cpu, fd, std::move(owner))) {
        known = &rings_.back().owner;
    }
    return known;
}

bool Samplers::open_group(size_t index, perf::Scope scope) {
    const Group& group = plan_.groups()[index];
    const auto cpu = static_cast<uint32_t>(scope.cpu);
    auto& opened = cpus_[cpu].opened;
    // Only an event of the tracing PMU can have an AUX area, and that PMU allows no idle second
    // one. So a trace's first event owns its ring.
    const perf::Descriptor* owner = cpus_[cpu].ring_owners[group.output];
    if (group.output == Group::Output::aux && opened.contains(index)) {
        owner = opened.lower_bound(index)->second.data();
    }
    Members members;
    for (const Group::Member& member : group.members) {
        const perf::Descriptor* leader = members.empty() ? nullptr : members.data();
        perf::Descriptor next(member.attr, scope, leader);
        if (!next) {
            if (errno == ESRCH || (errno == EACCES && scope.tid != perf::Scope::kAny &&
                                   !process::is_running(scope.tid))) {
                return true;  // The thread has ended since it was listed.
            }
            plan_.fail_to_open(member, scope, errno);
        }
        if (owner != nullptr || leader != nullptr) {
            next.write_to(owner != nullptr ? *owner : *leader);
        } else if (!add_ring(group.output, cpu, next.fd(), {})) {
            return false;
        }
        if (group.is_for_programs) {
            plan_.programs()->set_output(member.event, next.fd(), cpu);
        } else if (plan_.programs() != nullptr && group.output == Group::Output::samples) {
            plan_.programs()->attach(member.event, next.fd(), cpu, group.follows_threads);
        }
        layout_.add_id(next.id(), first_attr_[index] + static_cast<uint32_t>(members.size()));
        members.push_back(std::move(next));
    }
    if (is_enabled_) {
        members.front().enable();
    }
    opened.emplace(index, std::move(members));
    return true;
}

bool Samplers::open_places(size_t index, uint32_t cpu, const Threads& threads) {
    const Group& group = plan_.groups()[index];
    const uint32_t leader = group.members.front().event;
    if (leader != perf::kNoEvent && cpus_of(plan_.events()[leader], {cpu}).empty()) {
        return true;
    }
    // Even without threads, so that it shows whether the rings can be had.
    if (group.output != Group::Output::aux && ring_owner(group, cpu) == nullptr) {
        return false;
    }
    if (!group.follows_threads) {
        return open_group(index, {.cpu = static_cast<int>(cpu)});
    }
    const Target& target = plan_.target();
    const bool is_for_all =
        group.output == Group::Output::side_band || target.kind != Target::Kind::threads;
    return std::ranges::all_of(threads, [&](pid_t tid) {
        return (!is_for_all && !std::ranges::binary_search(target.ids, tid)) ||
               open_group(index, {tid, static_cast<int>(cpu)});
    });
}

void Samplers::attach(const Threads& threads) {
    for (const auto& [number, cpu] : cpus_) {
        for (size_t index = 0; cpu.is_open && index < plan_.groups().size(); index++) {
            if (plan_.groups()[index].follows_threads && !open_places(index, number, threads)) {
                fail("cannot lock the memory for another ring; raise ulimit -l");
            }
        }
    }
}

bool Samplers::open_on(uint32_t cpu, const Threads& threads) {
    cpus_[cpu].closed_totals.resize(layout_.events().size());
    for (size_t index = 0; index < plan_.groups().size(); index++) {
        if (!cpus_[cpu].opened.contains(index) && !open_places(index, cpu, threads)) {
            return false;
        }
    }
    cpus_[cpu].is_open = true;
    cpus_[cpu].last_read = monotonic_now();
    cpus_[cpu].last_enabled = 0;
    return true;
}

/// The side band is always enabled, so its time falls behind the clock only if it has ended.
bool Samplers::has_ended(Cpu& cpu) {
    const Nanoseconds elapsed = monotonic_now() - cpu.last_read;
    const std::vector<perf::Totals> now = cpu.opened.find(0)->second.front().read();
    const Nanoseconds enabled = now.empty() ? 0 : now.front().enabled;
    const Nanoseconds growth = enabled - std::exchange(cpu.last_enabled, enabled);
    cpu.last_read = monotonic_now();
    return growth + kClockTolerance + elapsed / 50 < elapsed;
}

void Samplers::close_ended(const std::vector<uint32_t>& online) {
    for (auto& [number, cpu] : cpus_) {
        if (!plan_.abilities().whole_cpus || !cpu.opened.contains(0) ||
            (std::binary_search(online.begin(), online.end(), number) && !has_ended(cpu))) {
            continue;
        }
        for (size_t index = 0; index < plan_.groups().size(); index++) {
            if (!plan_.groups()[index].follows_threads && cpu.opened.contains(index)) {
                add_totals(index, cpu.opened.extract(index).mapped(), cpu.closed_totals);
            }
        }
        cpu.is_open = false;
    }
}

bool Samplers::is_open_on(uint32_t cpu) const {
    const auto found = cpus_.find(cpu);
    return found != cpus_.end() && found->second.is_open;
}

void Samplers::enable(Group::Output output) {
    is_enabled_ = true;
    for (auto& [number, cpu] : cpus_) {
        for (const auto& [index, members] : cpu.opened) {
            const Group& group = plan_.groups()[index];
            if (group.output == output &&
                !group.members.front().attr.has(perf::flag::kEnableOnExec)) {
                members.front().enable();
            }
        }
        cpu.last_read = monotonic_now();
    }
}

void Samplers::resume_traces() const {
    for (const auto& [number, cpu] : cpus_) {
        for (const auto& [index, members] : cpu.opened) {
            if (is_enabled_ && plan_.groups()[index].output == Group::Output::aux) {
                members.front().enable();
            }
        }
    }
}

void Samplers::disable() {
    is_enabled_ = false;
    // The side band and the programs' outputs go last, so that no sample is taken without them.
    for (const bool is_last : {false, true}) {
        for (const auto& [number, cpu] : cpus_) {
            for (const auto& [index, members] : cpu.opened) {
                const Group& group = plan_.groups()[index];
                if (is_last ==
                    (group.output == Group::Output::side_band || group.is_for_programs)) {
                    members.front().disable();
                }
            }
        }
    }
}

void Samplers::add_totals(size_t index, const Members& members,
                          std::vector<perf::Totals>& totals) const {
    // A leader that reads its group answers for all.
    for (size_t member = 0; member < members.size();) {
        const std::vector<perf::Totals> some = members[member].read();
        for (const perf::Totals& one : some) {
            totals[first_attr_[index] + member++] += one;
        }
        if (some.empty()) {
            return;
        }
    }
}

std::vector<uint32_t> Samplers::cpus() const {
    std::vector<uint32_t> numbers;
    numbers.reserve(cpus_.size());
    for (const auto& [number, cpu] : cpus_) {
        numbers.push_back(number);
    }
    return numbers;
}

std::vector<perf::Totals> Samplers::totals_on(uint32_t cpu) const {
    std::vector<perf::Totals> totals = cpus_.at(cpu).closed_totals;
    for (const auto& [index, members] : cpus_.at(cpu).opened) {
        add_totals(index, members, totals);
    }
    // A thread's event on one CPU is also "enabled" while the thread is on another. A side band in
    // the same threads, which never waits for a counter, tells how long it could have run.
    const bool can_tell =
        !plan_.abilities().whole_cpus && plan_.target().kind != Target::Kind::threads;
    const Nanoseconds possible = can_tell ? totals[0].running : 0;
    for (const perf::EventLayout& event : layout_.events()) {
        perf::Totals& one = totals[event.index];
        if (group_of(event.index).follows_threads && one.enabled != 0) {
            one.enabled = one.running < possible - possible / 50 ? possible : one.running;
        }
    }
    return totals;
}

/// The limit is shared with the user's other profilers, so only trying tells what is left.
std::unique_ptr<Samplers> open_within_locked_memory(Plan& plan, const Threads& threads) {
    const std::vector<uint32_t> cpus = online_cpus();
    do {
        auto samplers = std::make_unique<Samplers>(plan);
        if (std::all_of(cpus.begin(), cpus.end(),
                        [&](uint32_t cpu) { return samplers->open_on(cpu, threads); })) {
            return samplers;
        }
    } while (plan.shrink());
    fail(
        "cannot lock the memory for even the smallest rings; end your other profilers, or raise "
        "ulimit -l or kernel.perf_event_mlock_kb");
}

}  // namespace dcprof::source::live
