// SPDX-License-Identifier: GPL-2.0-or-later
// Finds each distinct file once.
#include "images/image_cache.h"

#include <elf.h>
#include <fmt/format.h>
#include <sys/auxv.h>

#include <map>
#include <unordered_map>

#include "images/image_parts.h"

namespace dcprof::images {
namespace {

std::pair<std::string, std::string> derived_entry(const Image::Parts& parts,
                                                  const std::string& kind) {
    return {
        parts.is_for_one_path() ? FileStore::folder_of_copy(parts.info) : parts.info.content_key,
        FileStore::with_trust(kind, parts.file->is_trusted())};
}

}  // namespace

struct ImageCache::State {
    std::shared_ptr<FileFinder> finder;
    std::mutex mutex;
    std::unordered_map<std::string, std::shared_ptr<Image>> by_key;
    std::map<binary::Stamp, std::weak_ptr<Image>> by_stamp;
    std::shared_ptr<Image> vdso;

    std::shared_ptr<Image> known_as(const std::string& key, const std::string& path) const {
        auto known = by_key.find(key + " " + path);
        known = known != by_key.end() ? known : by_key.find(key);
        return known != by_key.end() ? known->second : nullptr;
    }

    /// A recorder's images are apart from the others, which may map an original file. Among them,
    /// other users' files are apart from trusted ones.
    FoundImage image_of(KeyedFile found, ImageInfo label, bool is_recording) {
        if (!found.file) {
            return {.problem = found.problem};
        }
        std::string key = found.key + (!is_recording ? "" : found.file->is_trusted() ? "+" : "?");
        if (std::shared_ptr<Image> known = known_as(key, label.path)) {
            return {std::move(known)};
        }
        auto parts = std::make_unique<Image::Parts>(std::move(label), std::move(found), finder,
                                                    is_recording);
        key += parts->is_for_one_path() ? " " + parts->info.path : "";
        return {by_key[key] = std::make_shared<Image>(std::move(parts))};
    }

    // The kernel is moved at each boot. A recording has the address that its text began at.
    FoundImage kernel_image(const ImageInfo& wanted) {
        const uint64_t text = wanted.segments.empty() ? 0 : wanted.segments.front().address;
        const std::string key = fmt::format("{} {} {:x}", wanted.path, wanted.build_id, text);
        if (const auto known = by_key.find(key); known != by_key.end()) {
            return {known->second};
        }
        KeyedFile found = finder->kernel_binary(wanted);
        if (!found.file) {
            return {.problem = found.problem};
        }
        auto parts = std::make_unique<Image::Parts>(ImageInfo{wanted.kind, wanted.path},
                                                    std::move(found), finder, false);
        if (wanted.kind == ImageKind::kernel && text != 0) {
            const auto linked = binary::symbol_value(*parts->file, "_stext");
            if (!linked) {
                return {.problem = Unnamed::stripped};
            }
            for (Segment& segment : parts->info.segments) {
                segment.address += text - *linked;
            }
        }
        return {by_key[key] = std::make_shared<Image>(std::move(parts))};
    }
};

ImageCache::ImageCache(SearchPaths paths, Notices& notices)
    : state_(new State{std::make_shared<FileFinder>(std::move(paths), notices)}) {}
ImageCache::~ImageCache() = default;

FileFinder& ImageCache::finder() {
    return *state_->finder;
}

FoundImage ImageCache::adopt(Fd file, const std::string& path, ImageKind kind) {
    const std::lock_guard lock(state_->mutex);
    const binary::Stamp stamp = binary::Stamp::of(file.get());
    const bool has_settled = stamp.has_settled();
    if (const auto known = state_->by_stamp.find(stamp); known != state_->by_stamp.end()) {
        if (std::shared_ptr<Image> image = known->second.lock()) {
            return {std::move(image)};
        }
    }
    FoundImage found =
        state_->image_of(finder().store().keep(file.get(), path),
                         {.kind = kind, .path = path, .modified = stamp.modified}, true);
    if (found.image && has_settled && binary::Stamp::of(file.get()) == stamp) {
        state_->by_stamp[stamp] = found.image;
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
    const std::lock_guard lock(state_->mutex);
    if (wanted.kind == ImageKind::kernel || wanted.kind == ImageKind::kernel_module) {
        return state_->kernel_image(wanted);
    }
    for (const char* suffix : {"", "+", "?"}) {
        if (auto known =
                has_key ? state_->known_as(wanted.content_key + suffix, wanted.path) : nullptr) {
            return {std::move(known)};
        }
    }
    return state_->image_of(
        finder().binary(wanted),
        {.kind = wanted.kind == ImageKind::vdso ? ImageKind::vdso : ImageKind::file,
         .path = wanted.path,
         .modified = wanted.modified},
        false);
}

FoundImage ImageCache::vdso() {
    const std::lock_guard lock(state_->mutex);
    const auto* header = reinterpret_cast<const Elf64_Ehdr*>(::getauxval(AT_SYSINFO_EHDR));
    if (!state_->vdso && header != nullptr) {
        const size_t size = header->e_shoff + size_t{header->e_shnum} * header->e_shentsize;
        if (auto file =
                binary::ElfFile::copy_of({reinterpret_cast<const std::byte*>(header), size})) {
            file->set_trusted(true);
            const KeyedFile found{file, FileStore::key_of(*file)};
            finder().store().keep(found);
            state_->vdso = state_->image_of(found, {ImageKind::vdso, "[vdso]"}, true).image;
        }
    }
    return {state_->vdso, state_->vdso ? Unnamed::named : Unnamed::file_missing};
}

void ImageCache::keep(const Image& image) {
    finder().store().keep({image.parts_->file, image.info().content_key});
}

void ImageCache::trim() {
    const std::lock_guard lock(state_->mutex);
    std::erase_if(state_->by_key, [](const auto& entry) { return entry.second.use_count() == 1; });
    std::erase_if(state_->by_stamp, [](const auto& entry) { return entry.second.expired(); });
}

std::optional<std::vector<std::byte>> ImageCache::load_derived(const Image& image,
                                                               const std::string& kind) {
    const auto [folder, name] = derived_entry(*image.parts_, kind);
    const binary::Blob blob = finder().store().load_blob(folder, name);
    std::vector<std::byte> bytes(blob.bytes.begin(), blob.bytes.end());
    return blob && blob.mapping->intact() ? std::optional(std::move(bytes)) : std::nullopt;
}

void ImageCache::store_derived(const Image& image, const std::string& kind, Bytes data) {
    if (image.parts_->file->intact()) {
        const auto [folder, name] = derived_entry(*image.parts_, kind);
        finder().store().store_blob(folder, name, data);
    }
}

}  // namespace dcprof::images
