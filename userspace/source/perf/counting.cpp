// SPDX-License-Identifier: GPL-2.0-or-later
// One descriptor for each event in each thread or on each CPU, and their sums.
#include "source/perf/counting.h"

#include <algorithm>
#include <cerrno>
#include <cmath>

#include "base/error.h"
#include "source/perf/process_tree.h"
#include "source/perf/refusals.h"

namespace dcprof::source::live {
namespace {

/// A program that never stops starting threads may need several.
constexpr int kAttemptsToCount = 20;

std::vector<perf::Scope> places_on(const std::vector<uint32_t>& cpus) {
    const std::vector<uint32_t> online = online_cpus();
    std::vector<perf::Scope> scopes;
    for (const uint32_t cpu : cpus) {
        if (!std::ranges::binary_search(online, cpu)) {
            fail("CPU {} is not online; lscpu tells which are", cpu);
        }
        scopes.push_back({.cpu = static_cast<int>(cpu)});
    }
    return scopes;
}

/// They happen in the kernel, so in user mode they would show a false 0.
bool happens_in_kernel(const Event& event) {
    return event.type == event_type::kSoftware && (event.config == event_type::kContextSwitches ||
                                                   event.config == event_type::kMigrations);
}

}  // namespace

Counting::Counting(CountRequest request, Notices& notices)
    : request_(std::move(request)), notices_(notices), scopes_(places_on(request_.cpus)) {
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
        open_all();
        return;
    }
    // A thread that starts meanwhile may or may not have inherited the counters, and there is no
    // way to ask. So all is done again.
    ProcessTree tree(request_.target, false);
    for (int attempt = 1;; attempt++) {
        const std::vector<pid_t> threads = tree.sampled_threads();
        scopes_.clear();
        for (const pid_t tid : tree.keep_permitted(threads, notices)) {
            scopes_.push_back({.tid = tid});
        }
        open_all();
        tree.catch_up();
        if (std::ranges::includes(threads, tree.sampled_threads())) {
            return;
        }
        if (attempt == kAttemptsToCount) {
            notices.warning("threads that started while dcprof was attaching may be left out");
            return;
        }
    }
}

void Counting::open_all() {
    counters_.clear();
    counters_.resize(request_.events.size());
    for (size_t index = 0; index < request_.events.size(); index++) {
        open_event(index);
    }
}

std::vector<perf::Scope> Counting::places_of(const Event& event) const {
    if (request_.cpus.empty()) {
        if (event.per_socket) {
            fail("{} counts for a part of the machine, not for a thread; add -a", event.name);
        }
        return scopes_;
    }
    std::vector<perf::Scope> scopes = scopes_;
    std::erase_if(scopes, [&](perf::Scope scope) {
        return cpus_of(event, {static_cast<uint32_t>(scope.cpu)}).empty();
    });
    return scopes;
}

void Counting::open_event(size_t index) {
    Event& event = request_.events[index];
    const std::vector<perf::Scope> scopes = places_of(event);
    if (scopes.empty() && !request_.events_are_default) {
        notices_.notice(fmt::format("{} exists on none of these CPUs", event.name));
    }
    for (const perf::Scope scope : scopes) {
        if (open_at(index, scope) ||
            (errno == EOPNOTSUPP && leave_guests_out(event) && open_at(index, scope)) ||
            errno == ESRCH) {
            continue;
        }
        const int error = errno;
        if (request_.events_are_default && event.type != event_type::kSoftware && error != EACCES &&
            error != EMFILE) {
            counters_[index].clear();
            return;
        }
        fail("cannot count {}: {}", event.name,
             explain_failure(event, perf::attr_of(event), scope, error));
    }
}

const perf::Descriptor* Counting::leader_at(const Event& event, perf::Scope scope) const {
    for (size_t index = 0; event.group != 0 && index < counters_.size(); index++) {
        if (request_.events[index].group != event.group) {
            continue;
        }
        for (const Counter& counter : counters_[index]) {
            if (counter.scope.tid == scope.tid && counter.scope.cpu == scope.cpu) {
                return &counter.descriptor;
            }
        }
    }
    return nullptr;
}

/// Returns false with errno set.
bool Counting::open_at(size_t index, perf::Scope scope) {
    namespace flag = perf::flag;
    const Event& event = request_.events[index];
    const auto open = [&](const perf::Descriptor* leader) {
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
        perf::Descriptor descriptor(attr, scope, leader);
        if (!descriptor) {
            return false;
        }
        counters_[index].push_back({std::move(descriptor), scope, leader == nullptr});
        return true;
    };
    const perf::Descriptor* leader = leader_at(event, scope);
    return open(leader) || (leader != nullptr && event.weak_group && open(nullptr));
}

void Counting::start() const {
    for (const std::vector<Counter>& counters : counters_) {
        for (const Counter& counter : counters) {
            if (counter.leads && request_.target.kind != Target::Kind::command) {
                counter.descriptor.enable();
            }
        }
    }
}

std::vector<Count> Counting::read() {
    const std::vector<uint32_t> online = online_cpus();
    std::vector<Count> counts;
    for (size_t index = 0; index < counters_.size(); index++) {
        const Event& event = request_.events[index];
        // While a thread is on another type of core, it has nothing for this event to count.
        const bool may_scale = !request_.cpus.empty() || cpus_of(event, online) == online;
        perf::Totals sum;
        for (Counter& counter : counters_[index]) {
            const std::vector<perf::Totals> now = counter.descriptor.read();
            // A pinned event that lost its counter cannot even be read.
            perf::Totals more =
                now.empty() ? perf::Totals{.enabled = 1} : now.front() - counter.last;
            counter.last = now.empty() ? counter.last : now.front();
            if (may_scale && more.running < more.enabled) {
                more.value = static_cast<uint64_t>(std::round(more.scaled()));
            }
            sum += more;
            if (!request_.separate && &counter != &counters_[index].back()) {
                continue;
            }
            const auto id = static_cast<uint32_t>(std::max(counter.scope.tid, counter.scope.cpu));
            counts.push_back(
                {&event, request_.separate ? std::optional(id) : std::nullopt, sum.value,
                 sum.running >= sum.enabled
                     ? 1
                     : static_cast<double>(sum.running) / static_cast<double>(sum.enabled)});
            sum = {};
        }
    }
    return counts;
}

}  // namespace dcprof::source::live
