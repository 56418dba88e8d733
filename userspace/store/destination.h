// SPDX-License-Identifier: GPL-2.0-or-later
// Where a live recording goes: one file, a folder of rotating files, or a flight recorder's ring.
#pragma once

#include <memory>
#include <string>

#include "store/recording_file.h"

namespace dcprof::store {

/// Making one checks that it can be written. What it has taken is safe from a kill.
class Destination : public BlockSink {
public:
    /// Sampling has begun and the first block has come, so an earlier recording may now make way.
    virtual void begin() = 0;

    /// When it wants to rotate(), by the monotonic clock.
    virtual Nanoseconds rotation_time() const { return UINT64_MAX; }

    /// Call it between two chunks, and begin() after the next one's first block.
    virtual void rotate() {}

    /// The user asks for the data so far. Returns a line that says what was done, if anything.
    virtual std::string snapshot() { return {}; }
    /// The user asks to stop, so a reader that has stalled is no longer waited for.
    virtual void hurry() {}
    virtual void finish() = 0;

    /// The samples that it took and could not write. The files count them as lost.
    virtual uint64_t unwritten() const { return 0; }

    /// The file or folder, for messages.
    virtual const std::string& path() const = 0;
};

std::unique_ptr<Destination> single_file(RecordingFile file);

}  // namespace dcprof::store
