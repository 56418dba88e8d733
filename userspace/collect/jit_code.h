// SPDX-License-Identifier: GPL-2.0-or-later
// Turns addresses in generated code into frames of the log, named from the process's perf-PID.map.
#pragma once

#include <tsl/robin_map.h>

#include <map>

#include "base/hash.h"
#include "store/definitions.h"
#include "symbols/jit_map_file.h"

namespace dcprof::collect {

/// The maps outlast the chunks of the log, so each call is given the current one's definitions.
class JitCode {
public:
    /// `live` says that the processes run on this machine, just now.
    JitCode(const Session& session, bool live);

    /// For code in anonymous memory, or in a file that is no ELF file, such as a memfd. The
    /// sample's time tells apart functions that had the same address.
    store::LogFrame name(const Task& task, uint64_t address, Nanoseconds time,
                         store::Definitions& definitions);

    /// Reads what the maps have gained, and names the frames that were waiting for it. Returns
    /// whether a later map may still name a frame of this chunk.
    bool refresh(store::Definitions& definitions);

    /// How many addresses it remembers for this chunk.
    size_t size(const store::Log& log) const;

private:
    struct Logged {
        store::LogFrame frame;
        Nanoseconds since = 0;
        ImageId image = kNoImage;
    };

    struct Process {
        ImageInfo image;
        symbols::JitMapFile file;
        symbols::JitMap map;
        Nanoseconds ended_at = 0;

        uint32_t chunk = 0;  ///< That of the two tables.
        tsl::robin_map<uint64_t, Logged, MixedHash> known;
        /// The frames that a later map may name, or take the name from, with their first sample.
        /// By address, version of the map, and the function that they began with.
        std::map<std::tuple<uint64_t, uint32_t, store::CodeId>, Logged> unsettled;
    };

    Process& process_of(const Task& task, Nanoseconds time, store::Definitions& definitions);
    static void enter_chunk(Process& process, const store::Log& log);
    void read(Process& process, store::Definitions& definitions) const;

    bool live_;
    bool is_this_machine_;
    std::map<std::pair<uint32_t, uint64_t>, Process> processes_;
    size_t held_folders_ = 0;
};

}  // namespace dcprof::collect
