// SPDX-License-Identifier: GPL-2.0-or-later
// Opens each group on each CPU, and in each thread where it follows threads.
#include "source/live/samplers.h"

#include <algorithm>
#include <cerrno>
#include <ctime>

#include "base/error.h"

namespace dcprof::source::live {

Samplers::Samplers(const Plan& plan) : plan_(plan) {
    for (const Group& group : plan.groups()) {
        first_attr_.push_back(static_cast<uint32_t>(layout_.events().size()));
        for (const Group::Member& member : group.members) {
            layout_.add(member.attr, member.event);
        }
    }
    closed_totals_.resize(layout_.events().size());
}

void Samplers::fail_to_open(const Group::Member& member, Place place) const {
    const int error = errno;
    const Event& event = plan_.events()[member.event != perf::kNoEvent ? member.event : 0];
    fail("cannot sample {}: {}", event.name, explain_failure(event, member.attr, place, error));
}

/// A ring belongs to an event that is never enabled, so that it outlasts threads and the CPU's
/// time offline. Only an event of the tracing PMU can have an AUX area.
const Descriptor* Samplers::add_ring(size_t group, uint32_t cpu, pid_t thread) {
    const Group& users = plan_.groups()[group];
    const bool has_aux = users.output == Group::Output::aux;
    if (!has_aux) {
        for (const auto& [other, owner] : cpus_[cpu].ring_owners) {
            if (plan_.groups()[other].output == users.output) {
                return owner;
            }
        }
    }
    const RingSizes& sizes = plan_.sizes();
    const size_t size = users.output == Group::Output::samples ? sizes.samples : sizes.side_band;
    perf::Attr attr = has_aux ? users.members.front().attr : dummy_attr();
    attr.flags &= ~(perf::flag::kInherit | perf::flag::kEnableOnExec);
    attr.flags |= perf::flag::kWatermark | perf::flag::kUseClockId;
    attr.clock_id = CLOCK_MONOTONIC;
    // Every mapping wakes us, because its process may be gone in a moment.
    attr.wakeup = users.output == Group::Output::side_band ? 1 : static_cast<uint32_t>(size / 4);

    const Place place{thread, static_cast<int>(cpu)};
    Descriptor owner(attr, place);
    if (!owner) {
        fail_to_open(users.members.front(), place);
    }
    std::optional<Ring> ring = Ring::map(owner.fd(), size, has_aux ? sizes.aux : 0);
    if (!ring) {
        if (errno != EPERM && errno != ENOMEM) {
            fail("cannot map a ring of {}: {}", format_size(size), error_text(errno));
        }
        return nullptr;
    }
    rings_.push_back({users.output, cpu, std::move(owner), std::move(*ring)});
    return &rings_.back().owner;
}

void Samplers::open_group(size_t group, Place place, const Descriptor& ring_owner, Cpu& cpu) {
    Opened opened{.group = group};
    for (const Group::Member& member : plan_.groups()[group].members) {
        Descriptor next(member.attr, place,
                        opened.members.empty() ? nullptr : opened.members.data());
        if (!next) {
            if (errno == ESRCH) {
                return;  // The thread has ended since it was listed.
            }
            fail_to_open(member, place);
        }
        next.write_to(ring_owner);
        layout_.add_id(next.id(),
                       first_attr_[group] + static_cast<uint32_t>(opened.members.size()));
        opened.members.push_back(std::move(next));
    }
    if (is_enabled_) {
        opened.members.front().enable();
    }
    cpu.opened.push_back(std::move(opened));
}

bool Samplers::open_on(uint32_t cpu, const std::vector<pid_t>& threads) {
    Cpu& state = cpus_[cpu];
    for (size_t index = 0; index < plan_.groups().size(); index++) {
        const Group& group = plan_.groups()[index];
        const uint32_t leader = group.members.front().event;
        const bool is_open = std::any_of(state.opened.begin(), state.opened.end(),
                                         [&](const Opened& some) { return some.group == index; });
        if (is_open ||
            (leader != perf::kNoEvent && cpus_of(plan_.events()[leader], {cpu}).empty())) {
            continue;
        }
        if (!state.ring_owners.contains(index)) {
            const Descriptor* owner = add_ring(
                index, cpu, plan_.abilities().whole_cpus ? Place::kAny : Place::kThisThread);
            if (owner == nullptr) {
                return false;
            }
            state.ring_owners[index] = owner;
        }
        for (const pid_t thread : group.follows_threads ? threads : std::vector{Place::kAny}) {
            open_group(index, {thread, static_cast<int>(cpu)}, *state.ring_owners[index], state);
        }
    }
    state.is_open = true;
    return true;
}

void Samplers::close_ended() {
    for (auto& [number, cpu] : cpus_) {
        // The side band comes first. It is always enabled, so its time stands still only if it has
        // ended.
        if (cpu.opened.empty() || plan_.groups()[cpu.opened.front().group].follows_threads) {
            continue;
        }
        Opened& witness = cpu.opened.front();
        const std::vector<Totals> now = witness.members.front().read();
        if (!now.empty() &&
            std::exchange(witness.last_enabled, now.front().enabled) != now.front().enabled) {
            continue;
        }
        std::vector<Opened> all = std::exchange(cpu.opened, {});
        for (Opened& opened : all) {
            if (plan_.groups()[opened.group].follows_threads) {
                cpu.opened.push_back(std::move(opened));
            } else {
                add_totals(opened, closed_totals_);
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
    for (const auto& [number, cpu] : cpus_) {
        for (const Opened& opened : cpu.opened) {
            const Group& group = plan_.groups()[opened.group];
            if (group.output == output &&
                !group.members.front().attr.has(perf::flag::kEnableOnExec)) {
                opened.members.front().enable();
            }
        }
    }
}

void Samplers::disable() {
    is_enabled_ = false;
    // The side band goes last, so that no sample is taken without it.
    for (const bool side_band : {false, true}) {
        for (const auto& [number, cpu] : cpus_) {
            for (const Opened& opened : cpu.opened) {
                if (side_band ==
                    (plan_.groups()[opened.group].output == Group::Output::side_band)) {
                    opened.members.front().disable();
                }
            }
        }
    }
}

void Samplers::add_totals(const Opened& opened, std::vector<Totals>& totals) const {
    // A leader that reads its group answers for all.
    for (size_t member = 0; member < opened.members.size();) {
        const std::vector<Totals> some = opened.members[member].read();
        for (const Totals& one : some) {
            totals[first_attr_[opened.group] + member++] += one;
        }
        if (some.empty()) {
            return;
        }
    }
}

std::vector<Totals> Samplers::totals() const {
    std::vector<Totals> totals = closed_totals_;
    for (const auto& [number, cpu] : cpus_) {
        std::vector<Totals> here(totals.size());
        for (const Opened& opened : cpu.opened) {
            add_totals(opened, here);
        }
        for (const perf::EventLayout& event : layout_.events()) {
            Totals& one = here[event.index];
            // A thread's event on one CPU is also "enabled" while the thread is on another. The
            // side band, which never waits for a counter, tells how long it could have run.
            if (event.attr.has(perf::flag::kInherit) && one.enabled != 0) {
                const Nanoseconds possible = plan_.abilities().whole_cpus ? 0 : here[0].running;
                one.enabled = one.running < possible - possible / 50 ? possible : one.running;
            }
            totals[event.index] += one;
        }
    }
    return totals;
}

}  // namespace dcprof::source::live
