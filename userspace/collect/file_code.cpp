// SPDX-License-Identifier: GPL-2.0-or-later
// What happens the first time that a file, a function or a page of it is sampled.
#include "collect/file_code.h"

#include "unwind/unwinder.h"

namespace dcprof::collect {

using store::CodeId;
using store::LogFrame;

ImageId FileCode::executable(FileKey key) {
    files_.open(key).is_generated = false;
    if (const auto known = by_file_.find(key);
        known != by_file_.end() && known->second == nullptr) {
        by_file_.erase(known);
        recent_callers_.fill({});
    }
    enter(key);
    return image_->id;
}

void FileCode::enter(FileKey key) {
    auto known = by_file_.find(key);
    if (known == by_file_.end()) {
        ImageCode* image = nullptr;
        if (const images::Files::File& file = files_.open(key); !file.is_generated) {
            const ImageId id = definitions_.image(file.info());
            image = &images_.try_emplace(id, ImageCode{id}).first->second;
        }
        known = by_file_.emplace(key, image).first;
    }
    file_ = key;
    image_ = known->second;
    pages_ = image_ != nullptr ? image_->pages : std::span<const uint32_t>();
}

[[gnu::noinline]] store::CallerId FileCode::find_caller(const Frame& frame, LogFrame otherwise) {
    const LogFrame named = has_image(frame.kind()) ? name(frame) : otherwise;
    return named.code != CodeId{} ? definitions_.caller(named) : store::CallerId{};
}

LogFrame FileCode::name_slowly(const Frame& frame) {
    if (image_ == nullptr) {
        return {};
    }
    const Key key{image_->id, frame.place};
    if (const auto known = others_.find(key); known != others_.end()) {
        return known->second;
    }
    Offset offset = frame.offset() - frame.back_step();
    images::Image* image = files_.open(frame.file).found.image.get();
    auto extent = image != nullptr ? image->extent_at(offset) : std::nullopt;
    // Reading code costs page faults, so the call is looked for only at the edges of functions.
    // glibc's unwind entry for its signal trampoline begins a byte early.
    const bool is_at_edge =
        frame.is_return_address() &&
        !(extent && offset > extent->start && offset + 1 < extent->start + extent->size);
    if (is_at_edge && image != nullptr && unwind::follows_no_call(*image, frame.offset())) {
        extent = image->extent_at(++offset);
    }
    const CodeId code = extent ? function(*image, *extent, offset) : CodeId{};
    if (code == CodeId{}) {
        return others_[key] = definitions_.frame(image_->id, offset);
    }
    const LogFrame named{code, static_cast<uint32_t>(offset - extent->start)};
    if (!is_at_edge && extents_[index_of(code)].size != 0) {
        fill_slots(code, frame.offset());
        const uint32_t page = pages_[frame.offset() / kPageBytes];
        if (slots_[page + frame.offset() % kPageBytes / kSlotBytes] == code) {
            return named;
        }
    }
    return others_[key] = named;
}

CodeId FileCode::function(images::Image& image, images::Image::Extent extent, Offset offset) {
    if (extent.size > UINT32_MAX || extent.start > UINT32_MAX) [[unlikely]] {
        const std::optional<Symbol> symbol = image.symbol_at(offset);
        const bool fits = symbol && offset - extent.start <= UINT32_MAX;
        const CodeId code = fits ? definitions_.function(image_->id, *symbol) : CodeId{};
        extents_.resize(std::max(extents_.size(), index_of(code) + 1));
        return code;
    }
    CodeId& code = functions_[{image_->id, extent.start << 32 | extent.size}];
    if (code != CodeId{}) {
        return code;
    }
    if (const std::optional<Symbol> symbol = image.symbol_at(offset)) {
        code = definitions_.log().define(image_->id, *symbol, store::kIsFunction);
        extents_.resize(index_of(code) + 1);
        if (image.is_one_function(extent)) {
            extents_.back() = {static_cast<uint32_t>(extent.start),
                               static_cast<uint32_t>(extent.size)};
        }
    }
    return code;
}

/// Enters the function in the free slots of the page that holds `offset`.
void FileCode::fill_slots(CodeId code, Offset offset) {
    std::vector<uint32_t>& pages = image_->pages;
    if (const size_t needed = offset / kPageBytes + 1; pages.size() < needed) {
        pages_in_all_ += needed - pages.size();
        pages.resize(needed);
        pages_ = pages;
    }
    uint32_t& page = pages[offset / kPageBytes];
    if (page == 0) {
        page = static_cast<uint32_t>(slots_.size());
        slots_.resize(slots_.size() + kSlotsInPage);
        pages_in_all_ += 4 * kSlotsInPage;
    }
    const Extent extent = extents_[index_of(code)];
    const Offset base = offset - offset % kPageBytes;
    const Offset first = std::max<Offset>(extent.start, base) - base;
    const Offset last = std::min(Offset{extent.start} + extent.size - base, kPageBytes) - 1;
    CodeId* slots = slots_.data() + page;
    std::replace(slots + first / kSlotBytes, slots + last / kSlotBytes + 1, CodeId{}, code);
}

}  // namespace dcprof::collect
