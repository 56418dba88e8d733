// SPDX-License-Identifier: GPL-2.0-or-later
// A destination for a recorder that is always on: a folder of recordings, one after another.
#pragma once

#include <functional>

#include "base/notices.h"
#include "store/destination.h"

namespace dcprof::store {

struct Rotation {
    std::string folder;
    Nanoseconds interval = 0;
    uint64_t keep_bytes = 0;  ///< The oldest files go when all together are larger. 0: never.
    std::function<void(const std::string& path)> on_finished;
    /// Whether what `on_finished` began with that recording is still to be done. Such a file, and
    /// those made from it, are not removed.
    std::function<bool(const std::string& path)> is_waiting;
};

/// Once it has begun, a file that cannot be written is a warning. Its samples are counted as lost
/// in the next file that can.
std::unique_ptr<Destination> rotating_folder(Rotation rotation, Notices& notices);

}  // namespace dcprof::store
