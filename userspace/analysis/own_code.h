// SPDX-License-Identifier: GPL-2.0-or-later
// The part of a stack that a program's author can change. Flat views list a wait there, since every
// wait ends in the kernel's scheduler.
#pragma once

#include "analysis/functions.h"

namespace dcprof::analysis {

/// Whether it is the C or C++ library's.
bool is_system_code(const Functions& functions, FunctionId id);

/// The innermost location that is neither in the kernel nor in the C or C++ library. If there is
/// none, the innermost in user code, or else the innermost of all.
LocationId own_location(const Catalog& catalog, Functions& functions, StackId stack);

/// Of a location's places, the innermost that is not inlined from those or from a system header.
const Place& own_place(const Functions& functions, std::span<const Place> places);

/// Whether its functions may be those of a runtime's language.
inline bool may_be_script(const ImageInfo& image) {
    return image.kind == ImageKind::interpreted || image.kind == ImageKind::anonymous;
}

/// Takes a runtime's own machinery out of stacks, so that its samples count for the function of the
/// program that it was carrying out. For each stack it gives the one that is left of it, which it
/// adds to the catalog. Empty if the catalog has no function of a runtime's language.
std::vector<StackId> without_machinery(Catalog& catalog, Functions& functions);

}  // namespace dcprof::analysis
