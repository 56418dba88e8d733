// SPDX-License-Identifier: GPL-2.0-or-later
// No record tells a process's user, so that is read from /proc.
#include "source/perf/sample_filter.h"

#include <unistd.h>

#include <algorithm>

#include "process/process_list.h"
#include "process/remote_thread.h"

namespace dcprof::source::live {
namespace {

/// A process can change its user at any time. This is how soon that is noticed without an exec.
constexpr Nanoseconds kUserCheckInterval = 50 * kMillisecond;
/// The table of owners starts again at this size.
constexpr size_t kMostOwners = 65536;

}  // namespace

SampleFilter::SampleFilter(const Target& target, const ProcessTree& tree, bool sees_strangers,
                           std::span<uint64_t> strangers)
    : target_(target),
      tree_(tree),
      sees_strangers_(sees_strangers),
      by_user_(sees_strangers && target.kind == Target::Kind::user),
      waits_for_exec_(sees_strangers && target.kind == Target::Kind::command),
      strangers_(strangers) {}

bool SampleFilter::is_of_user(uint32_t pid, Nanoseconds time) {
    Owner& owner = owners_[pid];
    if (time >= owner.next_check) {
        // One that has gone keeps what was known of it, or of its parent.
        if (const auto user = process::effective_user(static_cast<pid_t>(pid))) {
            owner.is_user = user == target_.uid && pid != static_cast<uint32_t>(::getpid());
        }
        owner.next_check = time + kUserCheckInterval;
    }
    return owner.is_user;
}

bool SampleFilter::is_target(const perf::Identity& who) {
    if (target_.kind == Target::Kind::threads) {
        return std::ranges::binary_search(target_.ids, static_cast<int>(who.tid));
    }
    return by_user_ ? is_of_user(who.pid, who.time) : !waits_for_exec_ && tree_.contains(who.pid);
}

bool SampleFilter::wants(const perf::Identity& who, uint32_t attr) {
    if (sees_strangers_ && !is_target(who)) {
        return false;
    }
    if (!has_duplicates_) {
        return true;
    }
    std::vector<Writer>& writers = writers_[who.tid];
    const auto known = std::ranges::find_if(
        writers, [&](const Writer& one) { return one.cpu == who.cpu && one.attr == attr; });
    if (known != writers.end()) {
        return known->id == who.id;
    }
    writers.push_back({attr, who.cpu, who.id});
    return true;
}

void SampleFilter::note_strangers(const std::vector<pid_t>& running) {
    // The idle task, and all that are outside the recorder's pid namespace.
    strangers_.set(0, !tree_.contains(0));
    for (const pid_t pid : running) {
        // A leader that has exited will not be heard from again.
        const auto status = tree_.contains(pid) ? std::nullopt : process::read_thread_status(pid);
        strangers_.set(pid, status && !status->exited);
    }
}

void SampleFilter::on_fork(uint32_t pid, uint32_t parent_pid, Nanoseconds time) {
    if (sees_strangers_ && pid != parent_pid) {
        strangers_.set(pid, !tree_.contains(pid));
    }
    if (by_user_ && pid != parent_pid) {
        const bool is_user = is_of_user(parent_pid, time);
        if (owners_.size() >= kMostOwners) {
            owners_.clear();
        }
        owners_[pid] = {is_user, time + kUserCheckInterval};
    }
}

void SampleFilter::on_exec(uint32_t pid, perf::RawRecord record, Nanoseconds time) {
    waits_for_exec_ &= !tree_.contains(pid);
    if (by_user_ && (record.misc() & (perf::misc::kOfUser | perf::misc::kOfOtherUser)) != 0) {
        owners_[pid] = {(record.misc() & perf::misc::kOfUser) != 0, time + kUserCheckInterval};
    }
}

}  // namespace dcprof::source::live
