// SPDX-License-Identifier: GPL-2.0-or-later
// The open events of a plan, and their rings.
#pragma once

#include <deque>
#include <map>
#include <memory>

#include "perf_event/layout.h"
#include "perf_event/ring.h"
#include "source/perf/plan.h"

namespace dcprof::source::live {

/// Where the groups that follow threads are opened. Of a target of threads, the others of their
/// processes get only the side band.
using Threads = std::vector<pid_t>;

class Samplers {
public:
    struct OwnedRing {
        Group::Output output;
        uint32_t cpu;
        perf::Descriptor owner;  ///< Empty for a trace, whose first event owns the ring.
        perf::Ring ring;
    };

    explicit Samplers(const Plan& plan);

    /// Opens on `cpu` what is not yet open there, and enables it if the others are. Returns false
    /// if there is not enough memory to lock for the rings.
    [[nodiscard]] bool open_on(uint32_t cpu, const Threads& threads);
    /// Adds threads to the groups that follow threads, on every CPU that is open.
    void attach(const Threads& threads);
    /// An event for a whole CPU ends for good when the CPU goes offline, however briefly. This
    /// closes those that have ended.
    void close_ended(const std::vector<uint32_t>& online);
    bool is_open_on(uint32_t cpu) const;

    void enable(Group::Output output);
    void disable();
    /// The kernel disables a trace whose AUX area has filled up.
    void resume_traces() const;

    /// All that have ever been open.
    std::vector<uint32_t> cpus() const;
    /// The totals of each attr of the layout, over all its descriptors there.
    std::vector<perf::Totals> totals_on(uint32_t cpu) const;
    const Group& group_of(uint32_t attr) const;

    const perf::Layout& layout() const { return layout_; }
    /// Rings are only ever added.
    std::deque<OwnedRing>& rings() { return rings_; }

private:
    /// One group in one scope, the leader first.
    using Members = std::vector<perf::Descriptor>;

    struct Cpu {
        std::multimap<size_t, Members> opened;  ///< By group.
        std::map<Group::Output, const perf::Descriptor*> ring_owners;
        std::vector<perf::Totals> closed_totals;
        bool is_open = false;
        Nanoseconds last_read = 0;  ///< When the side band's time was read, and what it was.
        Nanoseconds last_enabled = 0;
    };

    bool add_ring(Group::Output output, uint32_t cpu, int fd, perf::Descriptor owner);
    const perf::Descriptor* ring_owner(const Group& group, uint32_t cpu);
    bool open_group(size_t index, perf::Scope scope);
    bool open_places(size_t index, uint32_t cpu, const Threads& threads);
    static bool has_ended(Cpu& cpu);
    void add_totals(size_t index, const Members& members, std::vector<perf::Totals>& totals) const;

    const Plan& plan_;
    perf::Layout layout_;
    std::vector<uint32_t> first_attr_;  ///< Of each group, in the layout.
    std::deque<OwnedRing> rings_;
    std::map<uint32_t, Cpu> cpus_;
    bool is_enabled_ = false;
};

/// Opens the plan on every CPU, and shrinks it for as long as its rings may not be locked.
std::unique_ptr<Samplers> open_within_locked_memory(Plan& plan, const Threads& threads);

}  // namespace dcprof::source::live
