// SPDX-License-Identifier: GPL-2.0-or-later
// One descriptor for each event in each thread or on each CPU, and their sums.
#include "source/perf/counting.h"

#include <algorithm>
#include <cerrno>
#include <cmath>

#include "base/error.h"
#include "process/process_list.h"
#include "source/perf/process_tree.h"
#include "source/perf/refusals.h"

namespace dcprof::source::live {
namespace {

/// A program that never stops starting threads may need several.
constexpr int kAttemptsToCount = 20;

/// They happen in the kernel, so in user mode they would show a false 0.
bool happens_in_kernel(const Event& event) {
    return event.type == event_type::kSoftware && (event.config == event_type::kContextSwitches ||
                                                   event.config == event_type::kMigrations);
}

}  // namespace

Counting::Counting(CountRequest request, Notices& notices) : request_(std::move(request)) {
    require_online(request_.cpus);
    raise_limits();
    const Abilities can = Abilities::probe();
    if (can.refusal != 0) {
        fail("cannot use perf events: {}", explain_refusal(can.refusal));
    }
    if (!request_.cpus.empty() && !can.whole_cpus) {
        fail("cannot count on whole CPUs: {}", how_to_allow(0));
    }
    if (request_.events_are_default && !can.kernel_mode) {
        std::erase_if(request_.events, happens_in_kernel);
    }
    keep_to_allowed_modes(request_.events, can, notices);
    if (!request_.cpus.empty()) {
        for (Event& event : request_.events) {
            const std::vector<uint32_t> cpus = cpus_of(event, request_.cpus);
            if (cpus.empty() && !request_.events_are_default) {
                notices.notice(fmt::format("{} exists on none of these CPUs", event.name));
            }
            open_event(event, cpus);
        }
        return;
    }
    // A thread that starts meanwhile may or may not have inherited the counters, and there is no
    // way to ask. So all is done again.
    ProcessTree tree(request_.target, false);
    const auto list_threads = [&] {
        return request_.target.kind == Target::Kind::threads
                   ? request_.target.ids
                   : process::threads_of(tree.processes());
    };
    for (int attempt = 0; attempt < kAttemptsToCount; attempt++) {
        const std::vector<pid_t> threads = list_threads();
        const std::vector<pid_t> permitted = tree.keep_permitted(threads, notices);
        leaders_.clear();
        counters_.clear();
        for (Event& event : request_.events) {
            if (event.per_socket) {
                fail("{} counts for a part of the machine, not for a thread; add -a", event.name);
            }
            open_event(event, {permitted.begin(), permitted.end()});
        }
        tree.catch_up();
        if (std::ranges::includes(threads, list_threads())) {
            return;
        }
    }
    notices.warning("threads that started while dcprof was attaching may be left out");
}

perf::Scope Counting::scope_of(uint32_t part) const {
    const auto id = static_cast<int>(part);
    return request_.cpus.empty() ? perf::Scope{.tid = id} : perf::Scope{.cpu = id};
}

void Counting::open_event(Event& event, const std::vector<uint32_t>& parts) {
    const size_t before = counters_.size();
    for (const uint32_t part : parts) {
        const perf::Descriptor*& leader = leaders_[{event.group, part}];
        const auto open = [&] {
            return open_at(event, part, leader) ||
                   (leader != nullptr && event.weak_group && open_at(event, part, nullptr));
        };
        if (open() || (errno == EOPNOTSUPP && leave_guests_out(event) && open())) {
            leader = leader == nullptr && event.group != 0 ? &counters_.back().descriptor : leader;
        } else if (const int error = errno; error != ESRCH) {
            if (request_.events_are_default && event.type != event_type::kSoftware &&
                error != EACCES && error != EMFILE) {
                return counters_.resize(before);
            }
            fail("cannot count {}: {}", event.name,
                 explain_failure(event, perf::attr_of(event), scope_of(part), error));
        }
    }
}

/// Returns false with errno set.
bool Counting::open_at(const Event& event, uint32_t part, const perf::Descriptor* leader) {
    namespace flag = perf::flag;
    perf::Attr attr = perf::attr_of(event);
    attr.flags &= ~flag::kPrecise;  // Only samples have a place to be precise about.
    if (request_.cpus.empty() && request_.target.kind != Target::Kind::threads) {
        attr.flags |= flag::kInherit;
    }
    if (leader != nullptr) {
        attr.flags &= ~(flag::kPinned | flag::kExclusive);
    } else {
        attr.flags |= flag::kDisabled |
                      (request_.target.kind == Target::Kind::command ? flag::kEnableOnExec : 0);
    }
    perf::Descriptor descriptor(attr, scope_of(part), leader);
    if (!descriptor) {
        return false;
    }
    counters_.push_back({&event, part, std::move(descriptor), leader == nullptr});
    return true;
}

void Counting::start() const {
    for (const Counter& counter : counters_) {
        if (counter.leads && request_.target.kind != Target::Kind::command) {
            counter.descriptor.enable();
        }
    }
}

std::vector<Count> Counting::read() {
    const std::vector<uint32_t> online = online_cpus();
    std::vector<Count> counts;
    perf::Totals sum;
    for (Counter& counter : counters_) {
        const std::vector<perf::Totals> now = counter.descriptor.read();
        // A pinned event that lost its counter cannot even be read.
        perf::Totals more = now.empty() ? perf::Totals{.enabled = 1} : now.front() - counter.last;
        counter.last = now.empty() ? counter.last : now.front();
        // While a thread is on another type of core, it has nothing for this event to count.
        if (more.running < more.enabled &&
            (!request_.cpus.empty() || cpus_of(*counter.event, online) == online)) {
            more.value = static_cast<uint64_t>(std::round(more.scaled()));
        }
        if (request_.separate || counts.empty() || counts.back().event != counter.event) {
            counts.push_back(
                {counter.event, request_.separate ? std::optional(counter.part) : std::nullopt});
            sum = {};
        }
        sum += more;
        counts.back().value = sum.value;
        counts.back().share = sum.running >= sum.enabled ? 1
                                                         : static_cast<double>(sum.running) /
                                                               static_cast<double>(sum.enabled);
    }
    return counts;
}

}  // namespace dcprof::source::live
