// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the blocks of format 1, which stored the rows of a catalog and samples that refer to them.
#pragma once

#include <memory>

#include "model/sample.h"
#include "store/block.h"

namespace dcprof::store {

/// Serves one stream. The catalog may already hold others.
std::unique_ptr<BlockDecoder> format1_decoder(Catalog& catalog, SampleSink& sink);

}  // namespace dcprof::store
