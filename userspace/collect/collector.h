// SPDX-License-Identifier: GPL-2.0-or-later
// Takes the traces of any source, names what is new in them, and logs them.
#pragma once

#include <memory>

#include "collect/jit_code.h"
#include "collect/runtime_code.h"
#include "images/files.h"
#include "process/cgroups.h"
#include "symbols/kernel_names.h"
#include "unwind/unwinder.h"

namespace dcprof::collect {

struct CollectorOptions {
    bool live = false;         ///< The traces come from this machine, just now.
    bool is_stored = true;     ///< Else the log is read at once, and short chunks are of no use.
    bool keep_copies = false;  ///< Put the binaries of a perf.data into the cache.
    std::string cgroup;  ///< If not empty, keep only the samples of this group and those below.
    Labels labels;
};

class Collector {
public:
    Collector(CollectorOptions options, const Session& session, images::ImageCache& images,
              store::BlockSink& sink);
    ~Collector();

    void add(const Trace& trace);
    /// With the frames of model/wait_marks.h on top: its kind, and perhaps a waker and its stack.
    void add_wait(const Trace& trace, const Symbol& kind, const Trace* waker = nullptr,
                  const Symbol* who = nullptr);

    /// A file may be announced again, as another image.
    void announce(FileRecord record);
    /// No later trace refers to the file.
    void forget(FileKey key);

    /// For events, counts, notes and hardware traces. Flush it through this class.
    store::Log& log() { return log_; }
    const store::Log& log() const { return log_; }
    images::Files& files() { return files_; }
    symbols::KernelNames& kernel() { return kernel_; }
    process::Cgroups& cgroups() { return cgroups_; }
    unwind::CfiCache& cfi() { return cfi_; }
    JitCode& jit() { return jit_; }
    RuntimeCode& runtimes() { return runtimes_; }

    /// Unwinder::unwind(), for the thread and the time of `trace`.
    StackEnd unwind(const Trace& trace, const UserState& state, std::span<const Mapping> mappings,
                    std::vector<Frame>& frames, std::vector<uint64_t>* stack_pointers = nullptr);

    /// Looks for names that have turned up, and passes on all that was logged.
    void flush();
    /// The same, and what comes afterwards needs nothing that came before.
    void end_chunk();

    /// The sum of the first event's periods, without idle time.
    uint64_t first_event_period() const { return first_event_period_; }

private:
    struct Chunk;
    struct LastTrace;
    class CodeOfTrace;

    size_t name_callers(std::span<const Frame> callers, const ThreadState& thread, LastTrace& last);
    void add_mixed(const Trace& trace, LastTrace& last, size_t shared);
    template <typename Push>
    void name_frames(const Trace& trace, size_t skipped, Push push);
    store::LogFrame name(const Frame& frame, const Trace& trace);

    CollectorOptions options_;
    store::Log log_;
    images::Files files_;
    symbols::KernelNames kernel_;
    JitCode jit_;
    RuntimeCode runtimes_;
    process::Cgroups cgroups_;
    unwind::CfiCache cfi_;
    unwind::Unwinder unwinder_;
    std::unique_ptr<Chunk> chunk_;
    std::vector<store::LogFrame> on_top_;  ///< Of the trace that is being added, outermost first.
    uint64_t first_event_period_ = 0;
    std::pair<uint32_t, uint64_t> last_hole_;  ///< In a stack: the pid and the address.
};

}  // namespace dcprof::collect
