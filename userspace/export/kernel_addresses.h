// SPDX-License-Identifier: GPL-2.0-or-later
// The kernel is loaded at a random address, and a recording has the addresses that it ran at. What
// leaves the machine has each kernel image's addresses counted from that image's start instead.
#pragma once

#include <vector>

#include "model/catalog.h"

namespace dcprof::exports {

class KernelAddresses {
public:
    /// With `reveal` it changes nothing. Else each kernel image appears to begin at `origin`.
    KernelAddresses(const Catalog& catalog, bool reveal, Offset origin = 0);

    /// The offset as it may be shown. A kernel address in no known image becomes 0.
    Offset offset(ImageId image, Offset offset) const;
    /// The image, with segments that fit those offsets.
    ImageInfo image(ImageId image) const;
    /// As ImageInfo::address_of().
    uint64_t address(ImageId image, Offset offset) const;

private:
    const Catalog& catalog_;
    bool reveal_;
    std::vector<Offset> shifts_;  ///< By image: what is taken off its offsets.
};

}  // namespace dcprof::exports
