// SPDX-License-Identifier: GPL-2.0-or-later
// A destination that keeps only the latest samples, in memory, until it is asked for them.
#pragma once

#include "base/notices.h"
#include "store/destination.h"

namespace dcprof::store {

/// The ring holds `bytes` of compressed traces. It is written to `path` for each snapshot and
/// at the end. If that fails it is written elsewhere, and recording goes on.
std::unique_ptr<Destination> flight_recorder(const std::string& path, uint64_t bytes,
                                             Notices& notices);

}  // namespace dcprof::store
