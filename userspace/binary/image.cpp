// SPDX-License-Identifier: GPL-2.0-or-later
// Answers questions about one image, loading each table when it is first needed.
#include "binary/image.h"

#include <elf.h>

#include "binary/image_parts.h"

namespace dcprof::binary {

Image::Image(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
Image::~Image() = default;

const ImageInfo& Image::info() const {
    return parts_->info;
}

std::optional<Symbol> Image::symbol_at(Offset offset) {
    const std::lock_guard lock(parts_->mutex);
    if (!parts_->symbols) {
        parts_->symbols.emplace();
        parts_->symbols->add(parts_->file, SHT_SYMTAB);
        parts_->symbols->add(parts_->file, SHT_DYNSYM);
        parts_->symbols->sort();
    }
    const uint64_t address = info().address_of(offset);
    const auto found = parts_->symbols->find(address);
    if (!found || found->size == 0) {
        return std::nullopt;
    }
    return Symbol{std::string(found->name), offset - (address - found->start), found->size};
}

std::vector<SourceFrame> Image::source_at(Offset /*offset*/) {
    return {};
}

Bytes Image::bytes(Offset offset, uint64_t size) const {
    return parts_->file->bytes(offset, size);
}

std::unique_lock<std::recursive_mutex> Image::lock() {
    return std::unique_lock(parts_->mutex);
}

Elf* Image::elf() {
    return parts_->file->elf();
}

Elf* Image::debug_elf() {
    return nullptr;
}

Dwarf* Image::dwarf() {
    return nullptr;
}

}  // namespace dcprof::binary
