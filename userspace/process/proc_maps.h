// SPDX-License-Identifier: GPL-2.0-or-later
// The executable mappings of a live process, from /proc, and the files behind them.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/code_records.h"

namespace dcprof::process {

struct ProcMapping {
    Mapping mapping;  ///< Without a file key.
    dev_t device = 0;
    uint64_t inode = 0;
    std::string path;  ///< Without " (deleted)".
    bool deleted = false;
    bool executable = true;
    uint64_t header = 0;  ///< Where the file's first bytes are mapped; 0 if not known.
};

/// The lines of /proc/PID/maps, in its order: all, or the executable ones.
std::vector<ProcMapping> parse_all_maps(std::string_view text);
std::vector<ProcMapping> parse_maps(std::string_view text);

/// Nothing, with errno set, if they cannot be read. A process whose first thread has exited
/// shows its mappings only under the other threads' ids.
std::optional<std::vector<ProcMapping>> read_maps(pid_t tid);

/// The executable mapping that has the address, and then the nearest mappings of files below and
/// above it, of any kind. Empty if there is none.
std::vector<ProcMapping> read_maps_around(pid_t tid, uint64_t address);

/// Opens the very file that is mapped, and never another that has taken its path.
OpenedFile open_mapped_file(pid_t tid, const ProcMapping& mapped);

/// Writing to a file there leaves its inode number as it is, and makes a copy that earlier
/// mappings do not see.
bool is_on_overlay(const Fd& file);
/// Whether that has happened to a file since `mapped`, one of read_maps(), was made.
bool was_replaced_on_overlay(const Fd& file, pid_t tid, const ProcMapping& mapped);

}  // namespace dcprof::process
