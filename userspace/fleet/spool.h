// SPDX-License-Identifier: GPL-2.0-or-later
// A folder of rotated recordings as the queue of what is still to be pushed.
//
// Its sub-folder .push has an empty file with the name of each recording that was pushed, and one
// for each that --keep removed before that, whose name says what was lost. Making an empty file is
// one step, so a kill leaves either nothing or all of it.
#pragma once

#include <string>
#include <vector>

#include "base/file.h"
#include "base/units.h"

namespace dcprof::fleet {

/// What tells a file from others, whatever its name and host. A recording has the same id while it
/// grows, so the store counts only the longest copy.
struct FileIdentity {
    uint64_t id = 0;
    uint64_t size = 0;
};

FileIdentity identify_file(const Fd& file);

struct LostFile {
    std::string note;  ///< The path of the file that tells of it.
    uint64_t id = 0;
    TimeRange times;
    uint64_t samples = 0;
};

class Spool {
public:
    /// Waits until no other process pushes from the folder.
    explicit Spool(std::string folder);

    /// The finished recordings that are still to be pushed, the oldest first.
    std::vector<std::string> waiting() const;
    std::vector<LostFile> losses() const;
    void mark_pushed(const std::string& path) const;
    static void mark_told(const LostFile& loss);

    /// For the recorder, just before it removes a recording. Returns the samples that are so lost.
    static uint64_t before_removing(const std::string& path);

private:
    std::string folder_;
    Fd lock_;
};

}  // namespace dcprof::fleet
