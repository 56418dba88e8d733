// SPDX-License-Identifier: GPL-2.0-or-later
// Where a live recording goes: one file, a folder of rotating files, or a flight recorder's ring.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/notices.h"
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

/// Keeps only the latest `bytes` of compressed traces, in memory. They are written to `path` for
/// each snapshot and at the end. If that fails they are written elsewhere, and recording goes on.
std::unique_ptr<Destination> flight_recorder(const std::string& path, uint64_t bytes,
                                             Notices& notices);

struct Rotation {
    std::string folder;
    Nanoseconds interval = 0;
    uint64_t keep_bytes = 0;  ///< The oldest files go when all together are larger. 0: never.
    std::function<void(const std::string& path)> on_finished;
    /// Whether what `on_finished` began with that recording is still to be done. Such a file, and
    /// those made from it, are not removed.
    std::function<bool(const std::string& path)> is_waiting;
    std::function<void(const std::string& path)> before_removing;  ///< For `keep_bytes`.
};

/// Once it has begun, a file that cannot be written is a warning. Its samples are counted as lost
/// in the next file that can.
std::unique_ptr<Destination> rotating_folder(Rotation rotation, Notices& notices);

}  // namespace dcprof::store
