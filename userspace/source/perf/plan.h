// SPDX-License-Identifier: GPL-2.0-or-later
// Turns a request into the attrs to open, giving way where the machine and the user's rights
// allow less. Nothing stays open.
#pragma once

#include <vector>

#include "source/live_source.h"
#include "source/perf/abilities.h"
#include "source/perf/programs.h"

namespace dcprof::source::live {

/// Events that are opened together, on each CPU.
struct Group {
    enum class Output : uint8_t {
        samples,
        side_band,  ///< Mappings and threads have a ring of their own, which samples cannot fill.
        switches,   ///< So have context switches.
        aux,
    };
    struct Member {
        perf::Attr attr;
        uint32_t event;  ///< Or perf::kNoEvent.
    };

    std::vector<Member> members;  ///< The leader first.
    Output output = Output::samples;
    /// It is attached to the target's threads. Else it takes in whole CPUs.
    bool follows_threads = false;
    /// It counts nothing, and carries the samples that programs make for the next group.
    bool is_for_programs = false;
};

/// The sizes for each CPU.
struct RingSizes {
    size_t samples = 0;
    size_t side_band = 0;
    size_t aux = 0;
    uint32_t stack_window = 0;
};

class Plan {
public:
    /// With `programs`, which must outlive it, they make the samples.
    Plan(const Request& request, const Abilities& abilities, Notices& notices,
         Programs* programs = nullptr);

    Programs* programs() const { return programs_; }
    const Target& target() const { return request_.target; }
    CallGraph call_graph() const { return request_.call_graph; }
    const Abilities& abilities() const { return can_; }
    const std::vector<Event>& events() const { return events_; }
    const std::vector<Group>& groups() const { return groups_; }
    const RingSizes& sizes() const { return sizes_; }
    /// The event whose samples are wanted even if they are other processes', or perf::kNoEvent.
    uint32_t event_of_anyone() const;
    /// Whether the rings also get the records of other processes than the target.
    bool needs_filter() const { return can_.whole_cpus && target().kind != Target::Kind::system; }

    /// Halves the rings, and the stack window if too few samples would fit. Returns false if they
    /// are as small as they can be.
    [[nodiscard]] bool shrink();
    /// Tells what shrinking has cost.
    void explain_sizes(Notices& notices) const;

    [[noreturn]] void fail_to_open(const Group::Member& member, perf::Scope scope, int error) const;

    /// Whether waking up, and refilling the CPU's caches, would cost more than the samples do.
    bool is_rate_low() const;

private:
    void choose_events(Notices& notices);
    void choose_rates(Notices& notices);
    void choose_sizes();
    void fit_to_pmu(Notices& notices);
    bool give_way(const Group& group, size_t refused, Notices& notices);
    void make_groups();
    Group dummy_group(Group::Output output, bool follows_threads, uint64_t flags) const;
    perf::Attr sampling_attr(const Event& event) const;
    void ask_for_fields(const Event& event, perf::Attr& attr) const;
    perf::Attr output_attr(const Event& event) const;
    bool follows_threads(uint64_t period) const;
    void complete(Group& group) const;
    uint64_t samples_per_second() const;

    Request request_;
    Abilities can_;
    Programs* programs_;
    std::vector<Event> events_;
    std::vector<Group> groups_;
    RingSizes sizes_;
    RingSizes wanted_;
};

}  // namespace dcprof::source::live
