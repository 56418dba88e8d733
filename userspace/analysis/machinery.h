// SPDX-License-Identifier: GPL-2.0-or-later
// Takes a runtime's own machinery out of stacks, so that its samples count for the function of the
// program that it was carrying out.
#pragma once

#include "analysis/functions.h"

namespace dcprof::analysis {

/// For each stack, the one that is left of it, which this adds to the catalog. Empty if the catalog
/// has no function of a runtime's language.
std::vector<StackId> without_machinery(Catalog& catalog, Functions& functions);

}  // namespace dcprof::analysis
