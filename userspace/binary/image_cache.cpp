// SPDX-License-Identifier: GPL-2.0-or-later
// Finds each distinct file once.
#include "binary/image_cache.h"

#include <elf.h>
#include <fmt/core.h>
#include <sys/auxv.h>
#include <xxhash.h>

#include <unordered_map>

#include "binary/image_parts.h"

namespace dcprof::binary {

struct ImageCache::State {
    std::unordered_map<std::string, std::shared_ptr<Image>> images;

    FoundImage take(const std::shared_ptr<ElfFile>& file, const std::string& path, ImageKind kind) {
        if (!file) {
            return {.problem = Unnamed::not_elf};
        }
        const Bytes bytes = file->bytes();
        const std::string key = fmt::format("{}-{:x}-{:016x}", file->build_id(), bytes.size(),
                                            XXH3_64bits(bytes.data(), bytes.size()));
        std::shared_ptr<Image>& image = images[key];
        if (!image) {
            auto parts = std::make_unique<Image::Parts>();
            parts->file = file;
            parts->info = {.kind = kind,
                           .path = path,
                           .build_id = file->build_id(),
                           .content_key = key,
                           .size = bytes.size(),
                           .architecture = file->architecture(),
                           .segments = file->segments()};
            image = std::make_shared<Image>(std::move(parts));
        }
        return {image};
    }
};

ImageCache::ImageCache(SearchPaths /*paths*/, Notices& /*notices*/)
    : state_(std::make_unique<State>()) {}
ImageCache::~ImageCache() = default;

FoundImage ImageCache::adopt(Fd file, const std::string& path) {
    return state_->take(ElfFile::map(file.get()), path, ImageKind::file);
}

FoundImage ImageCache::find(const ImageInfo& wanted) {
    const Fd file = open_regular_file(wanted.path);
    FoundImage found = wanted.path == "[vdso]" ? vdso()
                       : file ? state_->take(ElfFile::map(file.get()), wanted.path, ImageKind::file)
                              : FoundImage{.problem = Unnamed::file_missing};
    if (found.image && !wanted.build_id.empty() &&
        !same_build_id(wanted.build_id, found.image->info().build_id)) {
        return {.problem = Unnamed::wrong_build_id};
    }
    if (found.image && !wanted.content_key.empty() &&
        wanted.content_key != found.image->info().content_key) {
        return {.problem = Unnamed::file_changed};
    }
    return found;
}

FoundImage ImageCache::vdso() {
    const auto* header = reinterpret_cast<const Elf64_Ehdr*>(::getauxval(AT_SYSINFO_EHDR));
    if (header == nullptr) {
        return {.problem = Unnamed::file_missing};
    }
    const size_t size = header->e_shoff + size_t{header->e_shnum} * header->e_shentsize;
    return state_->take(ElfFile::copy_of({reinterpret_cast<const std::byte*>(header), size}),
                        "[vdso]", ImageKind::vdso);
}

void ImageCache::keep(const Image& /*image*/) {}

void ImageCache::trim() {
    std::erase_if(state_->images, [](const auto& entry) { return entry.second.use_count() == 1; });
}

std::optional<std::vector<std::byte>> ImageCache::load_derived(const Image& /*image*/,
                                                               const std::string& /*kind*/) {
    return std::nullopt;
}

void ImageCache::store_derived(const Image& /*image*/, const std::string& /*kind*/,
                               Bytes /*data*/) {}

}  // namespace dcprof::binary
