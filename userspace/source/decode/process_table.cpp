// SPDX-License-Identifier: GPL-2.0-or-later
// The threads and processes that perf's records tell of.
#include "source/decode/process_table.h"

namespace dcprof::perf {
namespace {

/// A thread goes on running in the kernel after its exit record, and is sampled there.
constexpr Nanoseconds kKeepAfterExit = 500 * kMillisecond;

}  // namespace

std::shared_ptr<Process> ProcessTable::new_process(uint32_t pid) {
    return processes_[pid] =
               std::make_shared<Process>(Process{.pid = pid, .generation = ++generations_});
}

std::shared_ptr<Process> ProcessTable::process(uint32_t pid) {
    const auto known = processes_.find(pid);
    return known != processes_.end() ? known->second : new_process(pid);
}

Thread& ProcessTable::thread(uint32_t pid, uint32_t tid) {
    Thread& thread = threads_[tid];
    if (!thread.process || thread.process->pid != pid) [[unlikely]] {
        thread = {.process = process(pid), .name = tid == 0 ? "swapper" : "[unknown]"};
    }
    return thread;
}

void ProcessTable::on_fork(const TaskRecord& record) {
    const auto parent = record.parent_tid != 0 ? threads_.find(record.parent_tid) : threads_.end();
    std::string name = parent != threads_.end() ? parent->second.name : "[unknown]";

    if (record.pid == record.tid && record.pid != record.parent_pid) {
        const auto found =
            record.parent_pid != 0 ? processes_.find(record.parent_pid) : processes_.end();
        const std::shared_ptr<Process> source = found != processes_.end() ? found->second : nullptr;
        const std::shared_ptr<Process> child = new_process(record.pid);
        if (source) {
            child->space = source->space;
            child->executable = source->executable;
        }
    }
    threads_[record.tid] = {.process = process(record.pid), .name = std::move(name)};
}

void ProcessTable::on_exit(const TaskRecord& record) {
    if (const auto thread = threads_.find(record.tid); thread != threads_.end()) {
        exits_.push_back(record);
        exits_.back().time = thread.value().exit_time = std::max<Nanoseconds>(record.time, 1);
    }
    remove_exited(record.time);
}

void ProcessTable::remove_exited(Nanoseconds now) {
    for (; !exits_.empty() && exits_.front().time + kKeepAfterExit < now; exits_.pop_front()) {
        const TaskRecord& exit = exits_.front();
        // The tid may have been given out again meanwhile.
        if (const auto thread = threads_.find(exit.tid);
            thread != threads_.end() && thread->second.exit_time == exit.time) {
            threads_.erase(thread);
        }
        if (const auto process = processes_.find(exit.pid);
            process != processes_.end() && process->second.use_count() == 1) {
            processes_.erase(process);
        }
    }
}

void ProcessTable::on_name(const NameRecord& record) {
    if (record.exec) {
        threads_[record.tid] = {.process = new_process(record.pid)};
        threads_[record.tid].process->fresh_from_exec = true;
    }
    thread(record.pid, record.tid).name = record.name;
}

void ProcessTable::on_map(const MapRecord& record) {
    Process& mapper = *process(record.pid);
    mapper.space.map(record.mapping);
    if (mapper.executable == kNoFile && record.mapping.kind == CodeKind::file) {
        mapper.executable = record.mapping.file;
    }
}

void ProcessTable::drop_mappings() {
    for (const auto& [pid, process] : processes_) {
        process->space.clear();
    }
}

}  // namespace dcprof::perf
