// SPDX-License-Identifier: GPL-2.0-or-later
// Finds where each kernel image starts, and takes that off its addresses.
#include "export/kernel_addresses.h"

#include <algorithm>

namespace dcprof::exports {

KernelAddresses::KernelAddresses(const Catalog& catalog, bool reveal, Offset origin)
    : catalog_(catalog), reveal_(reveal), shifts_(catalog.images().size(), UINT64_MAX) {
    // An image without segments, such as BPF code, starts at the lowest address that is known in
    // it.
    const auto lower = [&](ImageId image, Offset offset) {
        shifts_[index_of(image)] = std::min(shifts_[index_of(image)], offset);
    };
    for (const Location& location : catalog.locations()) {
        lower(location.image, location.offset);
    }
    for (const ImageSymbol& symbol : catalog.symbols()) {
        lower(symbol.image, symbol.start);
    }
    for (size_t index = 0; index < shifts_.size(); ++index) {
        const auto id = static_cast<ImageId>(index);
        for (const Segment& segment : catalog[id].segments) {
            lower(id, segment.offset);
        }
        shifts_[index] = !reveal && is_kernel(catalog[id].kind) ? shifts_[index] - origin : 0;
    }
}

Offset KernelAddresses::offset(ImageId image, Offset offset) const {
    const bool in_upper_half = static_cast<int64_t>(offset) < 0;
    if (!reveal_ && in_upper_half && !is_kernel(catalog_[image].kind)) {
        return 0;
    }
    return offset - shifts_[index_of(image)];
}

ImageInfo KernelAddresses::image(ImageId image) const {
    ImageInfo info = catalog_[image];
    for (Segment& segment : info.segments) {
        // A module's segments lead to the addresses of its file, and the kernel's to themselves.
        segment.address -= segment.address == segment.offset ? shifts_[index_of(image)] : 0;
        segment.offset -= shifts_[index_of(image)];
    }
    return info;
}

uint64_t KernelAddresses::address(ImageId image, Offset offset) const {
    const uint64_t address = catalog_[image].address_of(offset);
    return address == offset ? this->offset(image, offset) : address;
}

}  // namespace dcprof::exports
