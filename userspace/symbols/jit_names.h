// SPDX-License-Identifier: GPL-2.0-or-later
// The names that one process gives its generated code: in a jitdump, or else in a map.
#pragma once

#include "symbols/jit_dump.h"
#include "symbols/jit_map_file.h"

namespace dcprof::symbols {

/// A runtime maps its jitdump as if it were code, so that profilers learn of it.
struct DumpSighting {
    std::string path;
    uint64_t inode = 0;
    bool has_clock = true;  ///< As for JitDump.
};

bool is_jit_dump(std::string_view path);

class JitNames {
public:
    JitNames() = default;
    /// `live_pid` is 0 for a process of a perf.data.
    JitNames(JitMapFile map_file, uint32_t live_pid)
        : map_file_(std::move(map_file)), live_pid_(live_pid) {}

    /// For a process that may have ended before its mappings could be read.
    void take_dump(const DumpSighting& sighting);

    /// Reads what the files have gained. Returns whether any answer may have changed.
    bool read(Nanoseconds now);
    JitMap::Answer at(uint64_t address, Nanoseconds time);
    /// Whether a later read() may show that a name for that time was wrong.
    bool may_be_outdated(Nanoseconds time) const;
    /// As JitMap::Answer::version, at present.
    uint32_t version() const { return dump_.version() + map_.version(); }

    JitMapFile& map_file() { return map_file_; }
    JitDump& dump() { return dump_; }
    /// Why a file that is there is not used; else empty.
    std::string complaint() const;
    /// After its process has ended, so that a container's mounts can go.
    void let_go();

private:
    void look_for_dump(Nanoseconds now);

    JitMapFile map_file_;
    JitMap map_;
    uint32_t live_pid_ = 0;
    Nanoseconds next_look_ = 0;
    Nanoseconds pause_ = 50 * kMillisecond;
    std::string dump_path_;
    Fd dump_file_;
    binary::Stamp dump_stamp_;
    JitDump dump_;
};

}  // namespace dcprof::symbols
