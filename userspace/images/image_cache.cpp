// SPDX-License-Identifier: GPL-2.0-or-later
// Finds each distinct file once.
#include "images/image_cache.h"

#include <elf.h>
#include <fmt/format.h>
#include <sys/auxv.h>

#include "images/file_finder.h"

namespace dcprof::images {

ImageCache::ImageCache(SearchPaths paths, Notices& notices)
    : finder_(std::make_shared<FileFinder>(std::move(paths), notices)) {}

std::shared_ptr<Image> ImageCache::known_as(const std::string& key, const std::string& path) const {
    auto known = by_key_.find(key + " " + path);
    known = known != by_key_.end() ? known : by_key_.find(key);
    return known != by_key_.end() ? known->second : nullptr;
}

/// A recorder's images are apart from the others, which may map an original file. Among them,
/// other users' files are apart from trusted ones.
FoundImage ImageCache::image_of(KeyedFile found, ImageInfo label, bool is_recording) {
    if (!found.file) {
        return {.problem = found.problem};
    }
    std::string key = found.key + (!is_recording ? "" : found.file->is_trusted() ? "+" : "?");
    if (std::shared_ptr<Image> known = known_as(key, label.path)) {
        return {std::move(known)};
    }
    const auto image =
        std::make_shared<Image>(std::move(label), std::move(found), finder_, is_recording);
    key += image->is_for_one_path() ? " " + image->info().path : "";
    return {by_key_[key] = image};
}

// The kernel is moved at each boot. A recording has the address that its text began at.
FoundImage ImageCache::kernel_image(const ImageInfo& wanted) {
    const uint64_t text = wanted.segments.empty() ? 0 : wanted.segments.front().address;
    const std::string key = fmt::format("{} {} {:x}", wanted.path, wanted.build_id, text);
    if (const auto known = by_key_.find(key); known != by_key_.end()) {
        return {known->second};
    }
    KeyedFile found = finder_->kernel_binary(wanted);
    if (!found.file) {
        return {.problem = found.problem};
    }
    const auto image = std::make_shared<Image>(ImageInfo{wanted.kind, wanted.path},
                                               std::move(found), finder_, false);
    if (wanted.kind == ImageKind::kernel && text != 0) {
        const auto linked = binary::symbol_value(image->elf_file(), "_stext");
        if (!linked) {
            return {.problem = Unnamed::stripped};
        }
        for (Segment& segment : image->info_.segments) {
            segment.address += text - *linked;
        }
    }
    return {by_key_[key] = image};
}

FoundImage ImageCache::adopt(Fd file, const std::string& path, ImageKind kind) {
    const std::lock_guard lock(mutex_);
    const binary::Stamp stamp = binary::Stamp::of(file.get());
    const bool has_settled = stamp.has_settled();
    if (const auto known = by_stamp_.find(stamp); known != by_stamp_.end()) {
        if (std::shared_ptr<Image> image = known->second.lock()) {
            return {std::move(image)};
        }
    }
    FoundImage found = image_of(finder_->store().keep(file.get(), path),
                                {.kind = kind, .path = path, .modified = stamp.modified}, true);
    if (found.image && has_settled && binary::Stamp::of(file.get()) == stamp) {
        by_stamp_[stamp] = found.image;
    }
    return found;
}

FoundImage ImageCache::find(const ImageInfo& wanted) {
    const bool has_key = FileStore::is_key(wanted.content_key);
    if (wanted.kind == ImageKind::vdso) {
        // Its name alone says nothing: each kernel has its own, and another for 32-bit programs.
        FoundImage own = vdso();
        if (own.image &&
            (has_key ? own.image->info().content_key == wanted.content_key
                     : binary::same_build_id(own.image->info().build_id, wanted.build_id))) {
            return own;
        }
    }
    const std::lock_guard lock(mutex_);
    if (wanted.kind == ImageKind::kernel || wanted.kind == ImageKind::kernel_module) {
        return kernel_image(wanted);
    }
    for (const char* suffix : {"", "+", "?"}) {
        if (auto known = has_key ? known_as(wanted.content_key + suffix, wanted.path) : nullptr) {
            return {std::move(known)};
        }
    }
    return image_of(finder_->binary(wanted),
                    {.kind = wanted.kind == ImageKind::vdso ? ImageKind::vdso : ImageKind::file,
                     .path = wanted.path,
                     .modified = wanted.modified},
                    false);
}

FoundImage ImageCache::vdso() {
    const std::lock_guard lock(mutex_);
    const auto* header = reinterpret_cast<const Elf64_Ehdr*>(::getauxval(AT_SYSINFO_EHDR));
    if (!vdso_ && header != nullptr) {
        const size_t size = header->e_shoff + size_t{header->e_shnum} * header->e_shentsize;
        if (auto file =
                binary::ElfFile::copy_of({reinterpret_cast<const std::byte*>(header), size})) {
            file->set_trusted(true);
            const KeyedFile found{file, FileStore::key_of(*file)};
            finder_->store().keep(found);
            vdso_ = image_of(found, {ImageKind::vdso, "[vdso]"}, true).image;
        }
    }
    return {vdso_, vdso_ ? Unnamed::named : Unnamed::file_missing};
}

void ImageCache::keep(const Image& image) {
    finder_->store().keep({image.file_, image.info().content_key});
}

void ImageCache::trim() {
    const std::lock_guard lock(mutex_);
    std::erase_if(by_key_, [](const auto& entry) { return entry.second.use_count() == 1; });
    std::erase_if(by_stamp_, [](const auto& entry) { return entry.second.expired(); });
}

std::pair<std::string, std::string> ImageCache::derived_entry(const Image& image,
                                                              const std::string& kind) {
    return {image.is_for_one_path() ? FileStore::folder_of_copy(image.info())
                                    : image.info().content_key,
            FileStore::with_trust(kind, image.file_->is_trusted())};
}

std::optional<std::vector<std::byte>> ImageCache::load_derived(const Image& image,
                                                               const std::string& kind) {
    const auto [folder, name] = derived_entry(image, kind);
    const binary::Blob blob = finder_->store().load_blob(folder, name);
    std::vector<std::byte> bytes(blob.bytes.begin(), blob.bytes.end());
    return blob && blob.mapping->intact() ? std::optional(std::move(bytes)) : std::nullopt;
}

void ImageCache::store_derived(const Image& image, const std::string& kind, Bytes data) {
    if (image.file_->intact()) {
        const auto [folder, name] = derived_entry(image, kind);
        finder_->store().store_blob(folder, name, data);
    }
}

}  // namespace dcprof::images
