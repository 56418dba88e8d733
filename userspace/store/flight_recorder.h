// SPDX-License-Identifier: GPL-2.0-or-later
// A destination that keeps only the latest samples, in memory, until it is asked for them.
#pragma once

#include "store/destination.h"

namespace dcprof::store {

/// The ring holds `bytes / sizeof(Sample)` samples. It is written to `path` for each snapshot and
/// at the end.
std::unique_ptr<Destination> flight_recorder(const Catalog& catalog, const std::string& path,
                                             uint64_t bytes);

}  // namespace dcprof::store
