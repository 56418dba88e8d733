// SPDX-License-Identifier: GPL-2.0-or-later
// Tells which samples and context switches in the rings are the target's.
#pragma once

#include <tsl/robin_map.h>

#include "perf_event/layout.h"
#include "source/perf/process_tree.h"
#include "source/perf/strangers.h"

namespace dcprof::source::live {

class SampleFilter {
public:
    /// With `sees_strangers`, the rings also hold other processes' records.
    SampleFilter(const Target& target, const ProcessTree& tree, bool sees_strangers,
                 std::span<uint64_t> strangers = {});

    /// A thread may have been given events of its own although it had inherited some. From now on
    /// only the first that is heard from counts.
    void expect_duplicates() { has_duplicates_ = true; }
    bool sees_strangers() const { return sees_strangers_; }
    bool wants_all() const { return !sees_strangers_ && !has_duplicates_; }
    bool wants(const perf::Identity& who, uint32_t attr);
    /// The same for a thread of which no record tells.
    bool is_target(const perf::Identity& who);

    void on_fork(uint32_t pid, uint32_t parent_pid, Nanoseconds time);
    void on_exec(uint32_t pid, perf::RawRecord record, Nanoseconds time);
    void on_exit(uint32_t tid) {
        writers_.erase(tid);
        strangers_.set(tid, false);
    }
    /// Records may have been lost, that of the command's exec among them.
    void on_gap() {
        waits_for_exec_ = false;
        strangers_.give_up();
    }

    /// Once exits are being recorded: those of `running` that are no members are strangers.
    void note_strangers(const std::vector<pid_t>& running);
    const Strangers& strangers() const { return strangers_; }

private:
    struct Owner {
        bool is_user = false;
        Nanoseconds next_check = 0;
    };
    struct Writer {
        uint32_t attr;
        uint32_t cpu;
        uint64_t id;
    };

    bool is_of_user(uint32_t pid, Nanoseconds time);

    const Target& target_;
    const ProcessTree& tree_;
    bool sees_strangers_;
    bool by_user_;
    /// A command is a copy of the recorder until its exec.
    bool waits_for_exec_;
    bool has_duplicates_ = false;
    Strangers strangers_;
    tsl::robin_map<uint32_t, Owner, MixedHash> owners_;                 ///< By pid.
    tsl::robin_map<uint32_t, std::vector<Writer>, MixedHash> writers_;  ///< By tid.
};

}  // namespace dcprof::source::live
