// SPDX-License-Identifier: GPL-2.0-or-later
// What a user can do about missing names and lines. Each gives nothing where no step would help.
#pragma once

#include <string>

#include "model/catalog.h"

namespace dcprof::analysis {

/// How to get the symbols and debug information of an image whose file is at hand.
std::string debug_advice(const ImageInfo& image);

/// How to bring a file to hand that this command has looked for in vain.
std::string advice_on_lookup(const Catalog& catalog, const ImageInfo& image, Unnamed problem);

/// For samples without a name.
std::string advice_for(const Catalog& catalog, ImageId id, Unnamed reason);

}  // namespace dcprof::analysis
