// SPDX-License-Identifier: GPL-2.0-or-later
// Writes samples that are in a catalog as a log, for an archive or an import.
#pragma once

#include <functional>

#include "store/log.h"

namespace dcprof::store {

/// Logs the catalog's sessions, events, notes and tallies, and of its other rows those that the
/// samples use.
void log_samples(const Catalog& catalog, const SampleList& list, BlockSink& sink);

/// Calls its argument for each sample in turn.
using SampleSource = std::function<void(const std::function<void(const Sample&)>&)>;

/// The same for samples that are not all in memory.
void log_samples(const Catalog& catalog, const SampleSource& samples, std::span<const AuxData> aux,
                 BlockSink& sink);

}  // namespace dcprof::store
