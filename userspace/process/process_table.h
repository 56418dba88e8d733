// SPDX-License-Identifier: GPL-2.0-or-later
// The threads and processes that perf's records tell of, as they are at the latest record.
#pragma once

#include <tsl/robin_map.h>

#include <deque>
#include <memory>
#include <string>

#include "base/hash.h"
#include "model/records.h"
#include "process/address_space.h"

namespace dcprof::process {

/// A process while it runs one program.
struct Process {
    uint32_t pid = 0;
    uint64_t generation = 0;
    FileKey executable = kNoFile;
    AddressSpace space;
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
    void forget_mappings();

    /// Makes one up if no record has told of it. The result lasts until the next call.
    Thread& thread(uint32_t pid, uint32_t tid);

    size_t thread_count() const { return threads_.size(); }
    size_t process_count() const { return processes_.size(); }

private:
    std::shared_ptr<Process>& process(uint32_t pid);
    std::shared_ptr<Process> new_process(uint32_t pid);
    void remove_exited(Nanoseconds now);

    tsl::robin_map<uint32_t, Thread, MixedHash> threads_;
    tsl::robin_map<uint32_t, std::shared_ptr<Process>, MixedHash> processes_;
    std::deque<TaskRecord> exits_;
    uint64_t generations_ = 0;
};

}  // namespace dcprof::process
