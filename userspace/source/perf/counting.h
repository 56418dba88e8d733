// SPDX-License-Identifier: GPL-2.0-or-later
// Counts events without sampling them.
#pragma once

#include <optional>
#include <vector>

#include "model/target.h"
#include "source/perf/abilities.h"

namespace dcprof::source::live {

struct CountRequest {
    std::vector<Event> events;
    /// The user named no event, so those that the machine lacks are left out.
    bool events_are_default = false;
    Target target;
    std::vector<uint32_t> cpus;  ///< If the target is the whole system: where to count.
    bool separate = false;       ///< Each thread or CPU has its own results.
};

struct Count {
    const Event* event = nullptr;
    std::optional<uint32_t> part;  ///< The thread or CPU, if they are kept separate.
    uint64_t value = 0;            ///< Scaled up to the whole time, if it was multiplexed.
    double share = 1;              ///< Of the time, for which it had a counter.
};

class Counting {
public:
    Counting(CountRequest request, Notices& notices);

    /// A command's counting starts by itself.
    void start() const;
    /// What was counted since the call before: by event, and then by thread or CPU.
    std::vector<Count> read();

private:
    struct Counter {
        perf::Descriptor descriptor;
        perf::Scope scope;
        bool leads;
        perf::Totals last;
    };

    std::vector<perf::Scope> places_of(const Event& event) const;
    void open_all();
    void open_event(size_t index);
    bool open_at(size_t index, perf::Scope scope);
    const perf::Descriptor* leader_at(const Event& event, perf::Scope scope) const;

    CountRequest request_;
    Notices& notices_;
    std::vector<perf::Scope> scopes_;
    std::vector<std::vector<Counter>> counters_;  ///< By event.
};

}  // namespace dcprof::source::live
