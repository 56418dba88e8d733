// SPDX-License-Identifier: GPL-2.0-or-later
// Every wait ends in the kernel's scheduler, so flat views show where the program began it.
#pragma once

#include "analysis/functions.h"

namespace dcprof::analysis {

/// The innermost location that is neither in the kernel nor in the C or C++ library. If there is
/// none, the innermost in user code, or else the innermost of all.
LocationId location_that_waits(const Catalog& catalog, Functions& functions, StackId stack);

/// Of a location's places, the innermost that is not an inlined function of those libraries.
const Place& place_that_waits(const Functions& functions, std::span<const Place> places);

}  // namespace dcprof::analysis
