// SPDX-License-Identifier: GPL-2.0-or-later
// The runtimes in one live process while it runs one program: finds them, and passes on questions.
#pragma once

#include "process/proc_maps.h"
#include "runtime/runtime.h"

namespace dcprof::runtime {
class Interpreter;
}

namespace dcprof::collect {

class ProcessRuntimes;

/// For a back end, which asks each runtime what it needs.
class RuntimeObserver {
public:
    virtual ~RuntimeObserver() = default;
    virtual void on_attached(ProcessRuntimes& process, runtime::Runtime& runtime) = 0;
    /// Its runtimes are about to be destroyed. They may be attached again afterwards.
    virtual void on_detached(ProcessRuntimes& process) = 0;
};

class ProcessRuntimes {
public:
    /// `observer` may be null. `serial` is for its functions.
    ProcessRuntimes(uint32_t pid, uint64_t generation,
                    std::function<void(const std::string&)> notice, RuntimeObserver* observer,
                    uint32_t serial = 0);
    ProcessRuntimes(const ProcessRuntimes&) = delete;
    ProcessRuntimes& operator=(const ProcessRuntimes&) = delete;

    uint32_t pid() const { return host_.pid; }
    uint64_t generation() const { return generation_; }
    std::span<const std::unique_ptr<runtime::Runtime>> all() const { return runtimes_; }
    runtime::Functions& functions() { return functions_; }
    /// The first of them that is one, or null.
    runtime::Interpreter* interpreter() const;

    /// `address` is where the process has that offset of the file. Each kind is tried once.
    void attach(const runtime::Kind& kind, const binary::ElfFile& file, uint64_t address,
                Offset offset);
    /// Looks at the executable and the libraries that the table names.
    void search_mappings();

    // As those of a Runtime. Code that none knows has the mappings searched, ever more rarely.
    std::optional<StackEnd> step(runtime::Cursor& cursor, std::vector<Frame>& frames);
    bool name(const Frame& frame, uint32_t tid, Nanoseconds time, std::vector<Frame>& frames);
    void refresh();

    /// Whether the process still runs the program that its runtimes were found in.
    bool is_running();
    /// Forgets the runtimes and their functions.
    void detach();

private:
    /// Returns whether that has found another runtime.
    bool search_if_due(Nanoseconds time);

    uint64_t generation_;
    RuntimeObserver* observer_;
    process::LiveMemory memory_;
    runtime::Functions functions_;
    runtime::Host host_;
    std::vector<const runtime::Kind*> tried_;
    std::vector<std::unique_ptr<runtime::Runtime>> runtimes_;
    uint64_t mapped_address_ = 0;
    Nanoseconds next_search_ = 0;
    Nanoseconds search_interval_ = 0;
};

}  // namespace dcprof::collect
