// SPDX-License-Identifier: GPL-2.0-or-later
// The threads and processes that perf's records tell of, as they are at the latest record.
#pragma once

#include <tsl/robin_map.h>

#include <deque>
#include <memory>
#include <string>

#include "base/hash.h"
#include "process/address_space.h"

namespace dcprof::perf {

struct MapRecord {
    uint32_t pid = 0;
    Mapping mapping;  ///< Replaces what it overlaps.
};

/// A thread begins or ends. A new process starts with its parent's mappings.
struct TaskRecord {
    Nanoseconds time = 0;
    uint32_t pid = 0;
    uint32_t tid = 0;
    uint32_t parent_pid = 0;
    uint32_t parent_tid = 0;
};

struct NameRecord {
    Nanoseconds time = 0;
    uint32_t pid = 0;
    uint32_t tid = 0;
    std::string_view name;
    /// The process starts a new program: its mappings go, and the next file is its executable.
    bool exec = false;
};

/// A process while it runs one program.
struct Process {
    uint32_t pid = 0;
    uint64_t generation = 0;
    FileKey executable = kNoFile;
    process::AddressSpace space;
    /// No sample has shown it in user mode since its exec, so the saved user registers may still
    /// be those of the program before.
    bool fresh_from_exec = false;
};

struct Thread {
    std::shared_ptr<Process> process;
    std::string name;
    Nanoseconds exit_time = 0;  ///< 0 while it lives.
};

class ProcessTable {
public:
    void on_fork(const TaskRecord& record);
    void on_exit(const TaskRecord& record);
    void on_name(const NameRecord& record);
    void on_map(const MapRecord& record);
    /// Records of mappings were lost, so those known so far may be out of date.
    void drop_mappings();

    /// Makes one up if no record has told of it. The result lasts until the next call.
    Thread& thread(uint32_t pid, uint32_t tid);

    size_t thread_count() const { return threads_.size(); }
    size_t process_count() const { return processes_.size(); }

private:
    std::shared_ptr<Process> process(uint32_t pid);
    std::shared_ptr<Process> new_process(uint32_t pid);
    void remove_exited(Nanoseconds now);

    tsl::robin_map<uint32_t, Thread, MixedHash> threads_;
    tsl::robin_map<uint32_t, std::shared_ptr<Process>, MixedHash> processes_;
    std::deque<TaskRecord> exits_;
    uint64_t generations_ = 0;
};

}  // namespace dcprof::perf
