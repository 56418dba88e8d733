// SPDX-License-Identifier: GPL-2.0-or-later
// The open events of a plan, and their rings.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>

#include "source/live/plan.h"
#include "source/live/ring.h"
#include "source/perf/layout.h"

namespace dcprof::source::live {

class Samplers {
public:
    struct OwnedRing {
        Group::Output output;
        uint32_t cpu;
        Descriptor owner;
        Ring ring;
    };

    explicit Samplers(const Plan& plan);

    /// Opens on `cpu` what is not yet open there, and enables it if the others are. `threads` are
    /// those of the target. Returns false if there is not enough memory to lock for the rings.
    [[nodiscard]] bool open_on(uint32_t cpu, const std::vector<pid_t>& threads);

    /// An event for a whole CPU ends for good when the CPU goes offline, however briefly. This
    /// closes those that have ended.
    void close_ended();
    bool is_open_on(uint32_t cpu) const;

    void enable(Group::Output output);
    void disable();

    /// The totals of each attr of the layout, over all its descriptors.
    std::vector<Totals> totals() const;

    const perf::Layout& layout() const { return layout_; }
    /// Rings are only ever added.
    std::deque<OwnedRing>& rings() { return rings_; }

private:
    /// One group in one place.
    struct Opened {
        size_t group;
        std::vector<Descriptor> members;
        Nanoseconds last_enabled = 0;
    };

    struct Cpu {
        std::vector<Opened> opened;
        std::map<size_t, const Descriptor*> ring_owners;  ///< By group.
        bool is_open = false;
    };

    const Descriptor* add_ring(size_t group, uint32_t cpu, pid_t thread);
    void open_group(size_t group, Place place, const Descriptor& ring_owner, Cpu& cpu);
    void add_totals(const Opened& opened, std::vector<Totals>& totals) const;
    [[noreturn]] void fail_to_open(const Group::Member& member, Place place) const;

    const Plan& plan_;
    perf::Layout layout_;
    std::vector<uint32_t> first_attr_;  ///< Of each group, in the layout.
    std::deque<OwnedRing> rings_;
    std::map<uint32_t, Cpu> cpus_;
    std::vector<Totals> closed_totals_;
    bool is_enabled_ = false;
};

}  // namespace dcprof::source::live
