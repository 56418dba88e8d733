// SPDX-License-Identifier: GPL-2.0-or-later
// When a recording was made, from the chunks at its two ends. A large folder is searched by this.
#pragma once

#include <optional>

#include "base/units.h"

namespace dcprof::store {

/// Unix times.
struct TimeBounds {
    Nanoseconds earliest = 0;
    Nanoseconds latest = 0;
};

/// All the samples of a regular file lie within them. Nothing if only reading all of it can tell,
/// as for several segments. A file without samples is taken to have begun at `named`, if not 0.
std::optional<TimeBounds> time_bounds(int fd, Nanoseconds named);

}  // namespace dcprof::store
