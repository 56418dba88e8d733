// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the runtimes of the sampled processes, and turns the frames that they name into the log's.
#pragma once

#include <tsl/robin_map.h>

#include "base/hash.h"
#include "collect/process_runtimes.h"
#include "images/files.h"
#include "model/trace.h"
#include "store/definitions.h"

namespace dcprof::collect {

/// For live processes only. It outlasts the chunks of the log.
class RuntimeCode final : private RuntimeObserver {
public:
    RuntimeCode(images::Files& files, store::Log& log) : files_(files), log_(log) {}

    /// For a back end that has to know more than FileObserver::on_anonymous_rows() tells.
    void observe(RuntimeObserver* observer) { observer_ = observer; }

    /// Sees each trace. A runtime is found by a frame in its file: at first in every trace of a
    /// process, and then in a few each second.
    void watch(const Trace& trace) {
        Process& process = process_of(*trace.thread);
        if (trace.time >= process.next_look) [[unlikely]] {
            look(trace, process);
        }
    }

    /// The result lasts until the next refresh().
    ProcessRuntimes& of(const ThreadState& thread) { return runtimes_of(process_of(thread)); }

    /// The trace with names for the frames in anonymous code that a runtime knows. Its frames last
    /// until the next call. None is among the `known` outermost.
    Trace name_addresses(Trace trace, size_t known = 0);

    /// For a frame of runtime::kNamedCode.
    store::LogFrame name(const ThreadState& thread, const Frame& frame,
                         store::Definitions& definitions);

    /// Lets the runtimes look at their processes, and forgets those that have ended.
    void refresh();
    void forget(FileKey file) { kinds_.erase(file); }

    /// How long traces may wait. The sooner a runtime reads its process, the more it can prove.
    Nanoseconds longest_delay() const;

private:
    using Key = std::pair<uint32_t, uint64_t>;
    struct KeyHash {
        size_t operator()(const Key& key) const { return hash_pair(key.first, key.second); }
    };

    struct Process {
        Key key;
        Nanoseconds first_look = 0;
        Nanoseconds next_look = 0;
        std::unique_ptr<ProcessRuntimes> runtimes;  ///< Null until it may have one.
        uint32_t chunk = 0;
        std::vector<store::CodeId> codes;  ///< In that chunk, by the index of the function.
    };

    Process& process_of(const ThreadState& thread) {
        const Key key(thread.pid, thread.generation);
        return last_ != nullptr && last_->key == key ? *last_ : find(key);
    }
    Process& find(Key key);
    ProcessRuntimes& runtimes_of(Process& process);
    void look(const Trace& trace, Process& process);

    void on_attached(ProcessRuntimes& process, runtime::Runtime& runtime) override;
    void on_detached(ProcessRuntimes& process) override;

    images::Files& files_;
    store::Log& log_;
    RuntimeObserver* observer_ = nullptr;
    tsl::robin_map<Key, std::unique_ptr<Process>, KeyHash> processes_;
    Process* last_ = nullptr;
    tsl::robin_map<FileKey, const runtime::Kind*, MixedHash> kinds_;
    std::vector<Frame> named_;
    Nanoseconds attached_at_ = 0;
    uint32_t serial_ = 0;
};

}  // namespace dcprof::collect
