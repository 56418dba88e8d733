// SPDX-License-Identifier: GPL-2.0-or-later
// Counts events without sampling them.
#pragma once

#include <deque>
#include <map>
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
        const Event* event = nullptr;
        uint32_t part = 0;  ///< The thread or CPU.
        perf::Descriptor descriptor;
        bool leads = false;
        perf::Totals last;
    };

    void open_event(Event& event, const std::vector<uint32_t>& parts);
    bool open_at(const Event& event, uint32_t part, const perf::Descriptor* leader);
    perf::Scope scope_of(uint32_t part) const;

    CountRequest request_;
    std::deque<Counter> counters_;  ///< Sorted by event.
    std::map<std::pair<uint32_t, uint32_t>, const perf::Descriptor*>
        leaders_;  ///< By group and part.
};

}  // namespace dcprof::source::live
