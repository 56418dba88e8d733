// SPDX-License-Identifier: GPL-2.0-or-later
// Turns addresses in generated code into frames of the log, with the names that the process gives.
#pragma once

#include <tsl/robin_map.h>

#include <map>

#include "base/hash.h"
#include "collect/process_code.h"
#include "model/trace.h"
#include "store/definitions.h"

namespace dcprof::collect {

/// The maps outlast the chunks of the log, so each call is given the current one's definitions.
class JitCode {
public:
    /// `live` says that the processes run on this machine, just now.
    JitCode(images::Files& files, const Session& session, bool live);

    /// With what its files have gained by `time`.
    ProcessCode& code_of(const ThreadState& thread, Nanoseconds time,
                         store::Definitions& definitions) {
        return process_of(thread, time, definitions).code;
    }
    /// A source has seen the process map its jitdump.
    void on_dump(uint32_t pid, uint64_t generation, symbols::DumpSighting sighting);
    /// A source has looked at once, since the process may end before its samples are named.
    void on_moved_text(uint32_t pid, MovedTextProof proof);

    /// For code in anonymous memory, or in a file that is no ELF file, such as a memfd. The
    /// sample's time tells apart functions that had the same address.
    store::LogFrame name(const ThreadState& thread, uint64_t address, Nanoseconds time,
                         store::Definitions& definitions);

    /// Reads what the maps have gained, and names the frames that were waiting for it. Returns
    /// whether a later map may still name a frame of this chunk.
    bool refresh(store::Definitions& definitions);

    /// How many addresses it remembers for this chunk.
    size_t size(const store::Log& log) const;

private:
    struct Logged {
        store::LogFrame frame;
        Nanoseconds since = 0;  ///< Its first sample.
        Nanoseconds until = 0;  ///< Its last.
        ImageId image = kNoImage;
        size_t name_hash = 0;
    };

    struct Known {
        store::LogFrame frame;
        Nanoseconds since = 0;
        Logged* unsettled = nullptr;
    };

    struct Process {
        ImageInfo image;
        ProcessCode code;
        Nanoseconds ended_at = 0;

        uint32_t chunk = 0;  ///< That of the two tables.
        tsl::robin_map<uint64_t, Known, MixedHash> known;
        /// The frames that a later map or dump may name, or take the name from. By address, version
        /// of the files, and the function that they began with.
        std::map<std::tuple<uint64_t, uint32_t, store::CodeId>, Logged> unsettled;
    };

    using Key = std::pair<uint32_t, uint64_t>;

    Process& process_of(const ThreadState& thread, Nanoseconds time,
                        store::Definitions& definitions);
    Process& add_process(const ThreadState& thread, Nanoseconds time);
    static void enter_chunk(Process& process, const store::Log& log);
    void read(Process& process, store::Definitions& definitions) const;

    images::Files& files_;
    Architecture architecture_;
    bool live_;
    bool is_this_machine_;
    std::map<Key, Process> processes_;
    std::map<Key, symbols::DumpSighting> dumps_;
    std::map<uint32_t, MovedText> moved_;  ///< By pid, until its first sample there.
    size_t held_folders_ = 0;
};

}  // namespace dcprof::collect
