// SPDX-License-Identifier: GPL-2.0-or-later
// What of a frame is the same everywhere, and its hash.
#include "model/portable_catalog.h"

#include <xxhash.h>

#include <array>

#include "model/wait_marks.h"

namespace dcprof {
namespace {

/// Where each kernel image appears to begin. Readers take 0 for "not known".
constexpr Offset kPortableKernelOrigin = 0x1000000;

}  // namespace

void ContentHash::add_text(std::string_view text) {
    value_ = XXH3_64bits_withSeed(text.data(), text.size(), value_ + 1);
}

void ContentHash::add_number(uint64_t number) {
    const std::array both{value_, number};
    value_ = XXH3_64bits(both.data(), sizeof both);
}

PortableCatalog::PortableCatalog(const Catalog& catalog)
    : catalog_(catalog), images_(1), stacks_(1) {
    while (images_.size() < catalog.images().size()) {
        const ImageInfo info = image(static_cast<ImageId>(images_.size()));
        ContentHash sum(info.kind, info.path, info.build_id, info.content_key, info.problem);
        for (const Segment& segment : info.segments) {
            sum.add(ContentHash(segment.offset, segment.size, segment.address).value());
        }
        images_.push_back(sum.value());
    }
    Symbol symbol;
    for (const Location& location : catalog.locations()) {
        const bool has_symbol = location.symbol != kNoSymbol;
        symbol = catalog[location.symbol];
        const Offset offset = move(location.image, location.offset, has_symbol ? &symbol : nullptr);
        locations_.push_back(ContentHash(hash(location.image), offset, has_symbol, symbol.name,
                                         symbol.start, symbol.file, symbol.line)
                                 .value());
    }
    while (stacks_.size() < catalog.stacks().size()) {
        const Stack& stack = catalog[static_cast<StackId>(stacks_.size())];
        stacks_.push_back(ContentHash(hash(stack.caller), hash(stack.location)).value());
    }
}

ImageInfo PortableCatalog::image(ImageId id) const {
    ImageInfo info = catalog_[id];
    info.modified = 0;
    info.deleted = false;
    if (info.kind == ImageKind::anonymous && info.path.starts_with("[jit:")) {
        return {.kind = info.kind, .path = "[jit]", .problem = info.problem};
    }
    if (info.kind == ImageKind::interpreted) {
        info.content_key.clear();
    }
    for (Segment& segment : info.segments) {
        // A module's segments lead to the addresses of its file, and the kernel's to themselves.
        const Offset moved = move(id, segment.offset, nullptr);
        segment.address = segment.address == segment.offset ? moved : segment.address;
        segment.offset = moved;
    }
    return info;
}

Offset PortableCatalog::move(ImageId id, Offset offset, Symbol* symbol) const {
    const ImageInfo& info = catalog_[id];
    if (info.kind == ImageKind::anonymous || info.kind == ImageKind::unknown ||
        info.path == kWaitImage || info.path == kWakerImage) {
        // Generated code and locks lie elsewhere in each process, so only names and lines are left.
        if (symbol != nullptr) {
            symbol->start = 0;
            symbol->size = std::min<uint64_t>(symbol->size, 1);
        }
        return 0;
    }
    if (!is_kernel(info.kind)) {
        return offset;
    }
    const Offset base = !info.segments.empty() ? info.segments.front().offset
                        : symbol != nullptr    ? symbol->start
                                               : offset;
    if (symbol != nullptr) {
        symbol->start += kPortableKernelOrigin - base;
    }
    return offset + kPortableKernelOrigin - base;
}

}  // namespace dcprof
