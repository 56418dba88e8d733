// SPDX-License-Identifier: GPL-2.0-or-later
// Finds a process's perf-PID.map, in the /tmp and under the pid that the process itself sees.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "base/file.h"
#include "binary/file_parts.h"
#include "model/catalog.h"
#include "symbols/jit_map.h"

namespace dcprof::symbols {

class JitMapFile {
public:
    /// For a process that may still run, sampled at `time`. `may_hold` allows one descriptor.
    static JitMapFile of_live(const Task& task, Nanoseconds time, bool may_hold);
    /// For a process of a perf.data that was recorded on this machine.
    static JitMapFile of_past(const Task& task);

    /// Brings `map` up to date with the file. Returns whether it has changed.
    bool read_into(JitMap& map, Nanoseconds now);
    Nanoseconds read_at() const { return read_at_; }
    /// Why a file that is there is not used, or not all of it; else empty.
    const std::string& complaint() const { return complaint_; }

    /// The name of the jitdump of the same process, if it was running when this was made.
    const std::string& dump_name() const { return dump_name_; }

    bool holds_descriptor() const { return static_cast<bool>(folder_); }
    bool is_running() const;
    /// After its process has ended, so that a container's mounts can go.
    void let_go();

private:
    Fd open();
    void complain(std::string_view cause);
    bool was_rewritten(const Fd& file, const binary::Stamp& stamp, Nanoseconds now);

    uint32_t pid_ = 0;
    std::string name_;  ///< Empty if there can be no map.
    std::string dump_name_;
    bool is_elsewhere_ = false;
    Fd folder_;
    std::optional<uid_t> owner_;
    std::optional<uint64_t> start_ticks_;
    Nanoseconds not_before_ = 0;  ///< Unix time.
    binary::Stamp seen_;
    binary::Stamp checked_;  ///< When the file was last found to begin with all that was read.
    Nanoseconds next_check_ = 0;
    // Of the part that was read.
    uint64_t offset_ = 0;
    binary::StreamHash hash_;
    std::string tail_;
    Nanoseconds read_at_ = 0;
    std::string complaint_;
};

}  // namespace dcprof::symbols
