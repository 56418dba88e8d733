// SPDX-License-Identifier: GPL-2.0-or-later
// Both read the marks of model/wait_marks.h off the stacks.
#include "analysis/waits.h"

#include <map>
#include <numeric>

#include "analysis/own_code.h"
#include "base/error.h"

namespace dcprof::analysis {
namespace {

/// A lock is taken through a few layers of a program's own, so one function says too little.
constexpr size_t kCallsOfParty = 6;

/// The part of the stack that ends in the innermost frame of an image of marks, or none.
StackId find_mark(const Catalog& catalog, StackId stack, std::string_view image) {
    while (stack != kEmptyStack && catalog[catalog[catalog[stack].location].image].path != image) {
        stack = catalog[stack].caller;
    }
    return stack;
}

const Symbol& mark_on(const Catalog& catalog, StackId stack) {
    return catalog[catalog[catalog[stack].location].symbol];
}

WaitKind kind_in(std::string_view mark) {
    const auto word = std::ranges::find_if(kWaitWords, [&](std::string_view one) {
        return mark.size() > 1 && mark.substr(1).starts_with(one);
    });
    return word != kWaitWords.end() ? static_cast<WaitKind>(word - kWaitWords.begin())
                                    : WaitKind::other;
}

/// From the program's own code outwards, as far as `base`.
std::vector<FunctionId> own_calls(Profile& profile, StackId stack, StackId base) {
    const Catalog& catalog = profile.catalog();
    const LocationId own = own_location(catalog, profile.functions(), stack);
    while (stack != base && catalog[stack].location != own) {
        stack = catalog[stack].caller;
    }
    std::vector<FunctionId> calls;
    for (; stack != base && calls.size() < kCallsOfParty; stack = catalog[stack].caller) {
        const FunctionId function = profile.functions().at(catalog[stack].location);
        if (!calls.empty() && is_system_code(profile.functions(), function)) {
            break;
        }
        calls.insert(calls.begin(), function);
    }
    return calls;
}

/// It is added, without weight, if there is none.
LockWaits::Party& party_like(const LockWaits::Party& party,
                             std::vector<LockWaits::Party>& parties) {
    const auto known = std::ranges::find_if(parties, [&](const LockWaits::Party& one) {
        return one.calls == party.calls && one.thread == party.thread;
    });
    return known != parties.end()
               ? *known
               : parties.emplace_back(LockWaits::Party{party.thread, party.calls});
}

void add_party(std::vector<LockWaits::Party>& parties, const LockWaits::Party& party) {
    party_like(party, parties).weight += party.weight;
}

}  // namespace

Nanoseconds ThreadLife::total() const {
    return std::accumulate(waiting.begin(), waiting.end(), running);
}

std::vector<ThreadLife> thread_lives(Profile& profile) {
    const Catalog& catalog = profile.catalog();
    std::map<std::tuple<std::string, uint32_t, uint32_t>, ThreadLife> lives;
    std::map<const ThreadLife*, std::pair<bool, TaskId>> latest;
    for (const Bucket& bucket : profile.buckets()) {
        const Task& task = catalog[bucket.task];
        // A thread that has given up its number is past the end of its life.
        if (task.tid == UINT32_MAX) {
            continue;
        }
        ThreadLife& life =
            lives[{std::string(catalog[task.labels].value_of("host")), task.pid, task.tid}];
        // An exiting thread can be sampled after the back end has forgotten its name.
        const std::pair rank(task.name != catalog[kNoTask].name, bucket.task);
        if (auto& named = latest[&life]; rank > named) {
            named = rank;
            life.pid = task.pid;
            life.tid = task.tid;
            life.name = task.name;
        }
        const bool is_wait =
            catalog[catalog[catalog[bucket.stack].location].image].path == kWaitImage;
        (is_wait ? life.waiting[static_cast<size_t>(kind_in(mark_on(catalog, bucket.stack).name))]
                 : life.running) += bucket.weight.period;
    }
    std::vector<ThreadLife> sorted;
    sorted.reserve(lives.size());
    for (auto& [key, life] : lives) {
        sorted.push_back(std::move(life));
    }
    std::ranges::stable_sort(sorted, std::greater(), &ThreadLife::total);
    return sorted;
}

std::vector<LockWaits> lock_waits(Profile& profile) {
    const Catalog& catalog = profile.catalog();
    if (std::ranges::count(catalog.events(), kWakeUpEvent, &Event::name) == 0) {
        fail(
            "the input does not tell what was waited for; record with --off-cpu, through the "
            "module or BPF");
    }
    std::map<std::tuple<std::string, uint64_t, std::vector<FunctionId>>, LockWaits> locks;
    std::map<const LockWaits*, std::vector<LockWaits::Party>> ended;
    for (const Bucket& bucket : profile.buckets()) {
        const std::string& event = catalog[bucket.event].name;
        const StackId wait = event == kBlockedEvent || event == kWakeUpEvent
                                 ? find_mark(catalog, bucket.stack, kWaitImage)
                                 : kEmptyStack;
        const Symbol& mark = mark_on(catalog, wait);
        if (wait == kEmptyStack || kind_in(mark.name) != WaitKind::lock) {
            continue;
        }
        const size_t space = mark.name.find(' ');
        const std::string name = space != std::string::npos
                                     ? mark.name.substr(space + 1, mark.name.size() - space - 2)
                                     : "";
        const uint64_t address = name.empty() ? mark.start : 0;
        const std::vector<FunctionId> calls = own_calls(profile, wait, kEmptyStack);
        LockWaits& lock = locks[{name, address,
                                 name.empty() && address == 0 ? calls : std::vector<FunctionId>()}];
        lock.name = name;
        lock.address = address;
        add_party(event == kBlockedEvent ? lock.waiters : ended[&lock],
                  {catalog[bucket.task].name, calls, bucket.weight});
        if (const StackId waker = find_mark(catalog, bucket.stack, kWakerImage);
            waker != kEmptyStack) {
            const std::string& who = mark_on(catalog, waker).name;
            const size_t start = std::min(who.size(), kWakerPrefix.size());
            add_party(lock.releasers, {who.substr(start, who.size() - start - 1),
                                       own_calls(profile, bucket.stack, waker), bucket.weight});
        }
    }
    std::vector<LockWaits> sorted;
    sorted.reserve(locks.size());
    for (auto& [key, lock] : locks) {
        // Only its waker shows that a poll was for a lock, too late for the pieces of a long one.
        for (const LockWaits::Party& party : ended[&lock]) {
            Weight& weight = party_like(party, lock.waiters).weight;
            weight = std::max(weight, party.weight);
        }
        for (const LockWaits::Party& party : lock.waiters) {
            lock.weight += party.weight;
        }
        std::ranges::stable_sort(lock.waiters, std::greater(), &LockWaits::Party::weight);
        std::ranges::stable_sort(lock.releasers, std::greater(), &LockWaits::Party::weight);
        sorted.push_back(std::move(lock));
    }
    std::ranges::stable_sort(sorted, std::greater(), &LockWaits::weight);
    return sorted;
}

}  // namespace dcprof::analysis
